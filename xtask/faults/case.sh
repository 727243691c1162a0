# What a case is, and how one is loaded. cases/NAME.sh starts with a comment saying what is wrong, and holds:
#
#   create()        builds the fault in namespace $NS (= NAME), under `set -e`; further namespaces are named $NS-something
#   ready()         succeeds once the symptom shows; polled, so join its conditions with &&
#   remove()        optional: removes whatever is outside its namespaces, even after half a create()
#   healed()        optional: succeeds once the fault is gone
#   exclusive=yes   optional: it must run alone
#   pods=N          optional: its share of a batch, 1 by default
#   expect KIND NAME DETAIL_REGEX [NAMESPACE]
#                   one for each fault, and none in a healthy look-alike, NAME-ok. KIND and NAME may list equally true
#                   alternatives with `|`. NAMESPACE is $NS by default, and `-` for none. A Namespace is inside itself.
#
# The cause is the object to mend, even one that does not exist; failing any other, it is the pod's top owner.
# Objects with no namespace take $NS as a prefix, so that findings can be attributed to the case.
# A case may use k8s.sh, nodes.sh, scenes.sh, $FAULTS (this folder), $LAB and $STATE (a scratch folder of its own).

expect() { EXPECTS+=("$1" "$2" "$3" "${4:-$NS}"); }

# await COMMAND...: poll until COMMAND succeeds.
await() {
  local end=$((SECONDS + PATIENCE))
  until "$@"; do
    [ $SECONDS -lt $end ] || { echo "timed out waiting for: $*" >&2 && return 1; }
    sleep "${POLL:-1}"
  done
}

# in_case NAME COMMAND...: run COMMAND with the case loaded.
in_case() (load_and_run "$@")

load_and_run() {
  NS=$1 STATE=$WORK/state/$1 EXPECTS=() exclusive=no pods=1
  mkdir -p "$STATE"
  # shellcheck source=/dev/null
  . "$CASES/$NS.sh"
  "${@:2}"
}

defines() { declare -F "$1" >/dev/null; }
case_size() { echo "$exclusive $pods"; }

case_json() {
  printf '%s\n' "${EXPECTS[@]}" | jq -Rn --arg case "$NS" --arg exclusive "$exclusive" '{case: $case, exclusive: ($exclusive == "yes"), expects: [
    [inputs | select(. != "")] | range(0; length; 4) as $i | .[$i:]
    | {kind: .[0], name: .[1], namespace: (if .[3] == "-" then "" else .[3] end), detail: .[2]}]}'
}

case_start() {
  local start=$SECONDS
  namespace "$NS"
  create
  await ready
  echo $((SECONDS - start)) >"$STATE/ready-after"
}

case_remove() { if defines remove; then remove; fi; }
