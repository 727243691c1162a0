# shellcheck shell=bash
# Settings and timing shared by the benchmarks.
set -euo pipefail
export LC_ALL=C

# shellcheck disable=SC2034 # used by the scripts that source this one
LAB=$(realpath -m "${ORRERY_LAB_DIR:-/var/tmp/orrery-lab}")
TARGET=() # the variables that name the system under test

say() { echo "scale: $*" >&2; }
die() { say "$@" && exit 2; }
usage() { sed -n '2,/^# shellcheck/{/shellcheck/d;s/^# \?//p}' "$0" >&2 && exit 2; }

# prepare ORRERY_BINARY: sets ORRERY, WORK and ISOLATED, a prefix that hides the caller's environment.
# shellcheck disable=SC2034
prepare() {
  [[ -f $1 && -x $1 ]] || usage
  [ -x /usr/bin/time ] || die "needs Debian's package time"
  ORRERY=$(realpath "$1")
  WORK=$(mktemp -dt orrery-scale.XXXXXX)
  mkdir "$WORK/home"
  ISOLATED=(env -i DOCKER_HOST=none PATH=/usr/bin:/bin "HOME=$WORK/home" "${TARGET[@]}")
}

# measure NAME RUNS COMMAND...: sets WALL (seconds) and RSS (MB) to the medians, and leaves the last output in $WORK/NAME.out.
# Stops at the first run that fails, with its status.
measure() {
  local out=$WORK/$1 run start
  for ((run = 0; run < $2; run++)); do
    start=${EPOCHREALTIME/./}
    "${ISOLATED[@]}" /usr/bin/time -qf %M -o "$out.rss" "${@:3}" </dev/null >"$out.out" 2>"$out.err" || return
    echo "$((${EPOCHREALTIME/./} - start)) $(<"$out.rss")" >>"$out.runs"
  done
  WALL=$(calculate "$(median 1 "$out.runs") / 1e6")
  RSS=$(($(median 2 "$out.runs") * 1024 / 1000000))
}

# median COLUMN FILE
median() { cut -d' ' -f"$1" "$2" | sort -n | awk '{ row[NR] = $0 } END { print row[int((NR + 1) / 2)] }'; }
calculate() { awk "BEGIN { printf \"%.3f\", $1 }"; }
failed() { die "$1 failed; see $WORK/$1.out and $WORK/$1.err"; }

# measure_triage RUNS: an incomplete run fails, since its time would flatter.
measure_triage() {
  measure triage "$1" "$ORRERY" triage --json || failed triage
  echo "orrery triage: $WALL s, $RSS MB peak RSS," \
    "$(jq -r '"\(.outcome), severity \(.severity), \(.findings | length) findings"' "$WORK/triage.out")"
}
