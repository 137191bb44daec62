#!/bin/bash
# Adds what is new in the logs and the accounting to the store, sums up the outages, writes the
# repair list and the metrics, retrains, and publishes the model. It shares its job name with
# retrain.sbatch, so the two never run at once.
#SBATCH --job-name=rasmine-ras --dependency=singleton
#SBATCH --ntasks=8 --mem-per-cpu=2G --time=01:00:00
#SBATCH --requeue --signal=B:USR1@120 --open-mode=append
set -euo pipefail
# Slurm runs a copy of this file, so ask it where the original is.
folder=$(dirname "$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)")
# shellcheck source=jobs/common.sh
source "$folder/common.sh"

add_logs "$WORK_DIR/ras" --append
learn_from_store "$WORK_DIR/ras"
