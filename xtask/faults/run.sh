#!/bin/bash
# Builds real faults in the lab (xtask/lab/lab.sh up) and scores `orrery triage` on them. case.sh describes a case.
#
#   run.sh ORRERY_BINARY [option...] [GLOB...]
#
#   --cases DIR     take the cases from DIR
#   --k8sgpt PATH   also score `k8sgpt analyze`, without AI
#   --fix           apply each fix offered, and see whether it heals
#   --keep          leave the last batch in place; the next run of those cases removes it
#   --record DIR    write each batch's snapshot and expectations to DIR
#
# FAULTS_BATCH_PODS (50) is a batch's size, and FAULTS_PATIENCE (180) the seconds allowed for each wait.
# Exits 1 on any miss, case that could not be built or fix that did not heal.
set -euo pipefail

FAULTS=$(cd "$(dirname "$0")" && pwd)
LAB=$(realpath -m "${ORRERY_LAB_DIR:-/var/tmp/orrery-lab}")
PATIENCE=${FAULTS_PATIENCE:-180}
# Never the caller's own cluster: cases cordon nodes and delete namespaces.
export KUBECONFIG=$LAB/run/k8s/admin.kubeconfig PATH=$LAB/bin:$PATH
. "$FAULTS/case.sh"
. "$FAULTS/k8s.sh"
. "$FAULTS/nodes.sh"
. "$FAULTS/scenes.sh"
. "$FAULTS/cleanup.sh"
. "$FAULTS/fix.sh"
. "$FAULTS/k8sgpt.sh"

say() { echo "faults: $*" >&2; }
die() { say "$@" && exit 2; }
usage() { sed -n '2,13s/^# \?//p' "$0" >&2 && exit 2; }

isolated() { env -i DOCKER_HOST=none "HOME=$WORK/home" "KUBECONFIG=$KUBECONFIG" "$@" </dev/null; }
orrery() { isolated "ORRERY_DATA_DIR=$WORK/home/data" KAFKA_BOOTSTRAP_SERVERS=127.0.0.1:19092 "$ORRERY" "$@"; }
scoring() { jq -L "$FAULTS" "${@:2}" "include \"score\"; $1"; }

# triage FILE: an incomplete run exits 2 but still has a report.
triage() {
  orrery triage --json >"$1" || true
  [ "$(jq -r '.findings | type' "$1")" = array ] || die "triage gave no report; see $1"
}

parse_arguments() {
  CASES=$FAULTS/cases K8SGPT='' RECORD='' FIX='' KEEP='' GLOBS=()
  [[ $# -gt 0 && -f $1 && -x $1 ]] || usage
  ORRERY=$(realpath "$1")
  while shift && [ $# -gt 0 ]; do
    case $1 in
      --cases) shift && CASES=$(realpath -e "${1:?--cases needs a folder}") ;;
      --k8sgpt) shift && K8SGPT=$(realpath -e "${1:?--k8sgpt needs a path}") ;;
      --record) shift && RECORD=$(realpath -m "${1:?--record needs a folder}") ;;
      --fix) FIX=yes ;;
      --keep) KEEP=yes ;;
      -*) usage ;;
      *) GLOBS+=("$1") ;;
    esac
  done
}

selected() {
  local glob
  # shellcheck disable=SC2053 # it is a pattern
  for glob in "${GLOBS[@]:-*}"; do [[ $1 != $glob ]] || return 0; done
  return 1
}

# Sets ALL, every case's name, and BATCHES, each a list of names.
plan() {
  local name size batch='' load=0 alone=()
  mapfile -t ALL < <(find "$CASES" -maxdepth 1 -name '*.sh' -printf '%f\n' | sed 's/\.sh$//' | LC_ALL=C sort)
  BATCHES=()
  for name in "${ALL[@]}"; do
    selected "$name" || continue
    size=$(in_case "$name" case_size)
    if [ "${size% *}" = yes ]; then alone+=("$name") && continue; fi
    if [ -n "$batch" ] && ((load + ${size#* } > ${FAULTS_BATCH_PODS:-50})); then BATCHES+=("$batch") batch='' load=0; fi
    batch+="$name " load=$((load + ${size#* }))
  done
  BATCHES+=(${batch:+"$batch"} "${alone[@]}")
  [ ${#BATCHES[@]} -gt 0 ] || die "no case matches"
}

# start_cases CASE...: writes the expectations of those that became ready.
start_cases() {
  local name
  POLL=$((1 + $# / 8)) # polling must leave the node some processor time
  for name; do
    in_case "$name" case_start </dev/null >>"$WORK/logs/$name.log" 2>&1 &
    STARTING+=($!)
  done
  wait "${STARTING[@]}" || true
  STARTING=()
  for name; do
    [ ! -e "$WORK/state/$name/ready-after" ] || { in_case "$name" case_json && continue; }
    UNBUILT=$((UNBUILT + 1))
    echo "FAIL $name could not be built:" >&3
    tail -n 5 "$WORK/logs/$name.log" | sed 's/^/       /' >&3
  done 3>&1 >"$WORK/cases.json"
  jq -s . "$WORK/cases.json" >"$OUT.expected.json"
}

judge_batch() {
  local batch=(--slurpfile batch "$OUT.expected.json")
  triage "$OUT.report.json"
  scoring 'score($batch[0])' "${batch[@]}" <"$OUT.report.json" >"$OUT.score.json"
  scoring show -r <"$OUT.score.json"
  if [ -n "$RECORD" ]; then
    mkdir -p "$RECORD"
    orrery snapshot "$RECORD/${OUT##*/}.json.gz" >"$OUT.snapshot.log" || say "the snapshot exited $?; see $OUT.snapshot.log"
    cp "$OUT.expected.json" "$RECORD/"
  fi
  if [ -n "$K8SGPT" ]; then k8sgpt_batch; fi
  if [ -n "$FIX" ]; then fix_batch; fi
}

finish() {
  local pid
  # Each job is a shell around the case's own.
  for pid in "${STARTING[@]}"; do ps -o pid= --ppid "$pid" | xargs kill "$pid" 2>/dev/null || true; done
  [ -n "$KEEP" ] || remove_cases "${LIVE[@]}"
}

parse_arguments "$@"
WORK=$(mktemp -dt orrery-faults.XXXXXX)
mkdir "$WORK"/{home,logs}
export KUBECACHEDIR=$WORK/home/kubectl
kubectl get --raw /readyz >/dev/null || die "the lab is not up: run xtask/lab/lab.sh up"
plan
LIVE=() STARTING=() UNBUILT=0 FIXES_OFFERED=0 FIXES_APPLIED=0 FIXES_HEALED=0
trap finish EXIT
for index in "${!BATCHES[@]}"; do
  remove_cases "${LIVE[@]}"
  read -ra LIVE <<<"${BATCHES[index]}"
  OUT=$WORK/batch-$((index + 1))
  say "batch $((index + 1)) of ${#BATCHES[@]}, ${#LIVE[@]} cases, at $SECONDS s"
  remove_leftovers "${LIVE[@]}"
  start_cases "${LIVE[@]}"
  judge_batch
done

cat "$WORK"/batch-*.score.json | scoring totals -rs
[ -z "$K8SGPT" ] || k8sgpt_totals
[ -z "$FIX" ] || echo "fixes: offered $FIXES_OFFERED, applied $FIXES_APPLIED, healed $FIXES_HEALED"
[ $UNBUILT -eq 0 ] || echo "cases that could not be built: $UNBUILT"
echo "$SECONDS s; reports and logs are in $WORK"
jq -es 'all(.[].cases[]; .pass)' "$WORK"/batch-*.score.json >/dev/null && ((UNBUILT == 0 && FIXES_HEALED == FIXES_OFFERED))
