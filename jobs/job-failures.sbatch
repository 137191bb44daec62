#!/bin/bash
# Adds Slurm's accounting to the job store, retrains, and publishes the model for cli_filter.lua.
#SBATCH --job-name=rasmine-jobs --dependency=singleton
#SBATCH --ntasks=4 --mem-per-cpu=2G --time=01:00:00
#SBATCH --requeue --signal=B:USR1@120 --open-mode=append
set -euo pipefail
# Slurm runs a copy of this file, so ask it where the original is.
folder=$(dirname "$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)")
# shellcheck source=jobs/common.sh
source "$folder/common.sh"

add_jobs "$WORK_DIR/jobs" "$SACCT_START"
rm -f "$WORK_DIR/jobs.model"
on_all_ranks jobs train "$WORK_DIR/jobs" --model "$WORK_DIR/jobs.model" --memory "$MEMORY" \
  "${JOB_TRAIN_OPTIONS[@]}"
require_public_jobs jobs.model
publish "$WORK_DIR/jobs.model" 644
