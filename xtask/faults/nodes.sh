# Nodes with no kubelet, whose status and whose pods' status the case writes. They have no address, so no logs.

# A pod filter: run on the case's node.
ON_NODE='.nodeSelector = {"example.com/pool": $ns} | .tolerations = [{key: "dedicated", value: $ns}]'

# node [STATUS_FILTER]: the node $NS-1, tainted so that nothing else lands there. It has not been heard from since.
node() {
  cluster_object v1 Node "$NS-1" '.metadata.labels += {"example.com/pool": $ns, "kubernetes.io/hostname": $name}
    | .spec.taints = [{key: "dedicated", value: $ns, effect: "NoSchedule"}]'
  node_status '{cpu: "4", memory: "8Gi", pods: "20"} as $room | {capacity: $room, allocatable: $room, conditions: [
    condition("Ready"; "True"; "KubeletReady"; "kubelet is posting ready status"),
    condition("MemoryPressure"; "False"; "KubeletHasSufficientMemory"; "kubelet has sufficient memory available"),
    condition("DiskPressure"; "False"; "KubeletHasNoDiskPressure"; "kubelet has no disk pressure")]} | '"${1:-.}"
}

# node_status JQ_PROGRAM: merges its output into the node's status.
node_status() {
  write_status "node/$NS-1" 'def condition($type; $status; $reason; $message):
    {$type, $status, $reason, $message, lastHeartbeatTime: ago(0), lastTransitionTime: ago(0)}; '"$1"
}

# live_node [STATUS_FILTER]: the same, with a heartbeat that ends when this very node is deleted.
live_node() {
  local uid beat='{"metadata": {"uid": "%s"}, "status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": "%s"}]}}'
  node "$@"
  uid=$(kubectl get node "$NS-1" -o 'jsonpath={.metadata.uid}')
  # shellcheck disable=SC2059 # the format is ours
  while sleep 10 && kubectl patch node "$NS-1" --subresource=status -p "$(printf "$beat" "$uid" "$(date -u +%FT%TZ)")"; do
    :
  done >/dev/null 2>&1 3>&- &
}

scheduled() { is pods "[.items[] | select(.spec.nodeName)] | length == $1"; }

# run_pods COUNT [STATUS_FILTER]: awaits that many scheduled pods, and reports them running.
run_pods() {
  local pod host=1
  await scheduled "$1"
  for pod in $(k get pods -o name); do
    host=$((host + 1))
    write_status "$pod" '{phase: "Running", podIP: "10.89.0.'$host'", startTime: ago(0),
      conditions: [{type: ("Initialized", "ContainersReady", "Ready"), status: "True", lastTransitionTime: ago(0)}],
      containerStatuses: [{name: "app", image: "'"$IMAGE"'", imageID: "", ready: true, started: true, restartCount: 0,
        state: {running: {startedAt: ago(0)}}}]} | '"${2:-.}"
  done
}
