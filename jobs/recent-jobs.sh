#!/bin/bash
# Publishes how the latest jobs ended as recent-jobs.txt, for RECENT in cli_filter.lua. Run it from
# cron every few minutes. The file holds no user, name or directory.
set -euo pipefail
# shellcheck source=jobs/common.sh
source "$(dirname "$0")/common.sh"

require_public_jobs recent-jobs.txt
dump=$(mktemp "$WORK_DIR/recent-jobs.XXXXXX")
trap 'rm -f "$dump"' EXIT
"$RASMINE" jobs recent --since "$RECENT_START" >"$dump"
replace_with "$dump" "$PUBLISH_DIR/recent-jobs.txt" 644
