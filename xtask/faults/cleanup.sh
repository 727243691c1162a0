# Part of run.sh: takes cases off the cluster.

# namespaces_of CASE...: each namespace belongs to the case with the longest name that prefixes it.
namespaces_of() {
  kubectl get namespaces -o json | jq -r -L "$FAULTS" --arg all "${ALL[*]}" 'include "score";
    .items[].metadata.name | select(owner($all / " ") | IN($ARGS.positional[]))' --args "$@"
}

end_pods() { kubectl -n "$1" delete pods --all --force --grace-period=0 --wait=false; }

# The namespace controller first looks after 5 s, and if it sees pods then sleeps for half their grace period.
delete_namespaces() {
  local name
  [ $# -gt 0 ] || return 0
  kubectl delete namespace --wait=false --ignore-not-found "$@"
  for name in $(kubectl get pods -A -o json | jq -r '[.items[] | select(.spec.terminationGracePeriodSeconds > 2).metadata.namespace]
    | unique[] | select(IN($ARGS.positional[]))' --args "$@"); do
    end_pods "$name"
  done
}

# Strips the finalizers of whatever the namespace says is holding it up. It never says so of pods, which go first.
hurry() {
  local kinds
  end_pods "$1"
  kinds=$(kubectl get namespace "$1" -o json | jq -r '["pods", (.status.conditions[]?
    | select(.type == "NamespaceContentRemaining").message | scan("(\\S+) has \\d+")[0] | rtrimstr("."))] | unique | join(",")')
  [ -z "$kinds" ] || kubectl -n "$1" get "$kinds" -o name |
    xargs -r kubectl -n "$1" patch --type=merge -p '{"metadata": {"finalizers": null}}'
}

namespaces_gone() {
  local left name
  left=$(namespaces_of "$@") || return
  [ -n "$left" ] || return 0
  for name in $(kubectl get namespaces -o json | jq -r --arg left "$left" '.items[]
    | select(.metadata.name | IN(($left / "\n")[])) | select(.status.conditions).metadata.name'); do
    hurry "$name"
  done
  return 1
}

# remove_cases CASE...
remove_cases() {
  local name namespaces pids=()
  [ $# -gt 0 ] || return 0
  for name; do
    in_case "$name" case_remove >>"$WORK/logs/$name.log" 2>&1 &
    pids+=($!)
  done
  for name; do
    wait "${pids[0]}" || say "could not remove $name; see $WORK/logs/$name.log"
    pids=("${pids[@]:1}")
  done
  {
    mapfile -t namespaces < <(namespaces_of "$@")
    delete_namespaces "${namespaces[@]}"
    POLL=1 await namespaces_gone "$@"
  } >>"$WORK/logs/cleanup.log" 2>&1 || die "namespaces remain; see $WORK/logs/cleanup.log"
}

# remove_leftovers CASE...: those that --keep or a killed run left behind.
remove_leftovers() {
  local left
  mapfile -t left < <(namespaces_of "$@" | grep -Fx -f <(printf '%s\n' "$@"))
  remove_cases "${left[@]}"
}
