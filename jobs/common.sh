# shellcheck shell=bash
# Shared by the batch scripts in this folder.

# shellcheck source=jobs/site.conf
source "${RASMINE_SITE:-$(dirname "${BASH_SOURCE[0]}")/site.conf}"
# The two folders may share a parent, which other users must be able to enter.
(umask 022 && mkdir -p "$(dirname "$WORK_DIR")")
(umask 077 && mkdir -p "$WORK_DIR")
(umask 022 && mkdir -p "$PUBLISH_DIR")

# rasmine resumes from its last finished segment or stage, so a requeued job simply starts over.
requeue() {
  if ((${SLURM_RESTART_COUNT:-0} >= MAX_REQUEUES)); then
    echo "Out of time after $MAX_REQUEUES requeues. Submit again with a longer --time." >&2
    exit 1
  fi
  echo "The time limit is near: requeueing job $SLURM_JOB_ID." >&2
  scontrol requeue "$SLURM_JOB_ID"
  exit
}
trap requeue USR1

# bash runs a trap at once only while it is in "wait".
interruptible() {
  "$@" &
  wait $!
}

on_all_ranks() { interruptible "${LAUNCHER[@]}" "$RASMINE" "$@"; }

# publish FILE MODE: readers of PUBLISH_DIR see the old model or the new one, never a part or none.
publish() {
  local current
  current=$PUBLISH_DIR/$(basename "$1")
  note_closed_folders
  # Publishing the same model twice would push the one before it out.
  if cmp -s "$1" "$current"; then
    echo "$current is up to date."
    return
  fi
  if [[ -e $current ]]; then
    cp -p "$current" "$current.previous.partial"
    mv -f "$current.previous.partial" "$current.previous"
  fi
  replace_with "$1" "$current" "$2"
  echo "Published $current."
}

# replace_with SOURCE TARGET MODE. The mode is for a new file: one that exists keeps its own.
replace_with() {
  local access=(--mode="$3")
  [[ ! -e $2 ]] || access=(--mode="$(stat --format=%a "$2")" --group="$(stat --format=%g "$2")")
  install "${access[@]}" "$1" "$2.partial" || return
  sync "$2.partial" || return
  mv -f "$2.partial" "$2"
}

# The job model and the recent jobs hold hashes, with which a user can test a guess at another's job
# names. That tells no more than sacct does, unless Slurm keeps jobs private.
require_public_jobs() {
  local settings
  [[ ${PUBLISH_PRIVATE_JOBS:-no} != yes ]] || return 0
  settings=$(sacctmgr show config || scontrol show config)
  grep -qi '^PrivateData *=.*jobs' <<<"$settings" || return 0
  echo "Slurm's PrivateData hides users' jobs from each other, so $1 is not published: with it" \
    "a user could confirm a guess at another's job name or directory, and see how those jobs" \
    "ended. Remove it from $PUBLISH_DIR if it is there, or accept that with" \
    "PUBLISH_PRIVATE_JOBS=yes in the site file." >&2
  exit 2
}

# The sbatch filter says nothing when it cannot read the model, so say it here.
note_closed_folders() {
  local folder
  folder=$(realpath "$PUBLISH_DIR")
  while [[ $folder != / ]]; do
    if [[ $(stat --format=%A "$folder") != *[xt] ]]; then
      echo "Other users may not reach the published models: $folder is closed to them." >&2
    fi
    folder=$(dirname "$folder")
  done
}

# copying_errors FILE COMMAND... also writes the command's standard error to FILE.
copying_errors() { { "${@:2}" 2>&1 >&3 | tee "$1" >&2; } 3>&1; }

# Like on_all_ranks, but returns 1 if the log has too few incidents, as a young one will. Any other
# error ends the job. Wrong options have the same exit status, so the message tells them apart.
given_enough_incidents() {
  local errors=$WORK_DIR/ras-errors.txt status=0
  interruptible copying_errors "$errors" "${LAUNCHER[@]}" "$RASMINE" "$@" || status=$?
  ((status == 0)) || grep -q 'rasmine: error: too few incidents' "$errors" || exit "$status"
  rm -f "$errors"
  ((status == 0))
}

# A damaged model must not stop the training that would replace it.
is_ras_model() { "$RASMINE" predict --model "$1" --follow - </dev/null >/dev/null; }

# add_jobs STORE SINCE. A store that has jobs goes on from its last.
add_jobs() {
  local since=()
  [[ -e $1/jobs.h5 ]] || since=(--since "$2")
  on_all_ranks jobs ingest --slurm "${since[@]}" --store "$1" --memory "$MEMORY"
}

# add_logs STORE --append|--force. The logs are still of use on a night when Slurm is out of reach.
add_logs() {
  local history=${HISTORY_START:-$SACCT_START} since=()
  local ingest=(ingest "${LOGS[@]}" --store "$1" "$2" --memory "$MEMORY"
    ${NODES_FILE:+--nodes "$NODES_FILE"} "${INGEST_OPTIONS[@]}")
  if [[ ${JOIN_JOBS:-no} != yes ]]; then
    on_all_ranks "${ingest[@]}"
    return
  fi
  [[ -e $1/from-slurm ]] || since=(--since "$history")
  if ! on_all_ranks "${ingest[@]}" --slurm "${since[@]}"; then
    echo "Trying the logs without Slurm's node events." >&2
    on_all_ranks "${ingest[@]}"
  fi
  add_jobs "$1" "$history" || echo "Going on without new jobs." >&2
}

# A launcher does not notice that the disk is full, but cat does.
saving_output() { "${@:2}" | (umask 077 && cat >"$1"); }

# write_summary FILE ARGUMENT... leaves what the command prints in WORK_DIR. A store that cannot
# answer it, being too young or from an earlier release, must not hold up the model.
write_summary() {
  local file=$WORK_DIR/$1 status=0
  interruptible saving_output "$file.new" "${LAUNCHER[@]}" "$RASMINE" "${@:2}" \
    --memory "$MEMORY" || status=$?
  ((status == 0 || status == 2)) || exit "$status"
  if ((status == 0)); then
    replace_with "$file.new" "$file" 600
  else
    rm -f "$file"
    echo "Going on without $file." >&2
  fi
  rm "$file.new"
}

# write_metrics NAME ARGUMENT... gives the command's figures to Prometheus. On a failure the last
# ones stay, and the alert on their age tells of it.
write_metrics() {
  local file=rasmine-$1.prom
  if ! on_all_ranks "${@:2}" --memory "$MEMORY" --metrics "$WORK_DIR/$file" >/dev/null ||
    ! replace_with "$WORK_DIR/$file" "$METRICS_DIR/$file" 644; then
    echo "Going on without a new $METRICS_DIR/$file." >&2
  fi
}

# learn_from_store STORE leaves its summaries and ras-report.html in WORK_DIR, and publishes ras.model.
learn_from_store() {
  local model=$WORK_DIR/ras.model published=$PUBLISH_DIR/ras.model
  local validated=$WORK_DIR/ras.validated
  local common=("$1" --memory "$MEMORY" "${PREDICTION_OPTIONS[@]}") previous=()

  write_summary outages.txt outages "$1" --by month
  write_summary repair-list.txt nodes "$1" "${REPAIR_LIST_OPTIONS[@]}"
  write_summary repair-hosts.txt nodes "$1" "${REPAIR_LIST_OPTIONS[@]}" --host-list
  if [[ -n ${METRICS_DIR:-} ]]; then
    write_metrics outages outages "$1" --since "$(date -u -d "${METRICS_DAYS:-30} days ago" +%FT%TZ)"
    write_metrics nodes nodes "$1" "${REPAIR_LIST_OPTIONS[@]}"
  fi
  on_all_ranks mine "${common[@]}"
  if given_enough_incidents evaluate "${common[@]}" "${EVALUATE_OPTIONS[@]}"; then
    touch "$validated"
  elif [[ -e $validated ]]; then
    echo "Earlier runs had enough incidents, so check LOGS and the options." \
      "To go on with an unvalidated model, remove $validated." >&2
    exit 2
  else
    echo "Going on without an evaluation, until the log has enough incidents."
  fi

  rm -f "$model" "$WORK_DIR/ras-report.html"
  if [[ -e $published ]] && is_ras_model "$published"; then previous=(--previous "$published"); fi
  given_enough_incidents train "${common[@]}" --model "$model" "${previous[@]}" \
    "${TRAIN_OPTIONS[@]}" || echo "There is no model to publish yet."
  interruptible "$RASMINE" report "$1" -o "$WORK_DIR/ras-report.html"
  # It quotes the logs, so it is as private as they are.
  [[ ! -e $model ]] || publish "$model" "$(stat --format=%a "$model")"
}
