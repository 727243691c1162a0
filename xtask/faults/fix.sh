# Part of run.sh: applies the fixes that a report offers for the batch's cases, and sees whether they heal.

# apply_fix FINDING_JSON
apply_fix() {
  local answer status=0
  answer=$(orrery call "$(jq -r .fix.tool <<<"$1")" --args "$(jq -c .fix.args <<<"$1")" --json) || status=$?
  echo "$answer"
  [ $status -eq 4 ] || { echo "the call exited $status, not 4 (awaiting approval)" && return 1; }
  orrery actions approve "$(jq -r .action.action_id <<<"$answer")" --json
}

# is_healed CASE FINDING_ID: by the case's own test or else by $WORK/after.json, where not having looked proves nothing.
is_healed() {
  if in_case "$1" defines healed; then
    in_case "$1" healed
  else
    [ -s "$WORK/after.json" ] || triage "$WORK/after.json"
    jq -e --arg id "$2" --slurpfile before "$OUT.report.json" \
      'all(.findings[]; .id != $id) and (.coverage_holes | length) <= ($before[0].coverage_holes | length)' "$WORK/after.json"
  fi
}

fix_batch() {
  local finding name key end findings
  local -A waiting=()
  mapfile -t findings < <(jq -c '.cases[].findings[] | select(.fix)' "$OUT.score.json")
  for finding in "${findings[@]}"; do
    name=$(jq -r .case <<<"$finding")
    FIXES_OFFERED=$((FIXES_OFFERED + 1))
    if apply_fix "$finding" >>"$WORK/logs/$name.log" 2>&1; then
      FIXES_APPLIED=$((FIXES_APPLIED + 1))
      waiting["$name $(jq -r .id <<<"$finding")"]=$(jq -r .fix.tool <<<"$finding")
    else
      echo "MISS $name: its fix could not be applied; see $WORK/logs/$name.log"
    fi
  done
  end=$((SECONDS + PATIENCE))
  while [ ${#waiting[@]} -gt 0 ] && [ $SECONDS -lt $end ]; do
    sleep 2
    rm -f "$WORK/after.json"
    for key in "${!waiting[@]}"; do
      name=${key%% *}
      is_healed "$name" "${key#* }" >>"$WORK/logs/$name.log" 2>&1 || continue
      echo "ok   $name: healed by ${waiting[$key]}"
      FIXES_HEALED=$((FIXES_HEALED + 1))
      unset 'waiting[$key]'
    done
  done
  for key in "${!waiting[@]}"; do echo "MISS ${key%% *}: not healed by ${waiting[$key]}"; done
}
