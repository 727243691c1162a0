# A node is short of disk and has evicted its pods, whose replacements have nowhere to go.
pods=0
create() {
  local pod
  live_node
  deployment builder '' "$ON_NODE" '.spec.replicas = 2'
  run_pods 2
  node_status '{conditions: [condition("DiskPressure"; "True"; "KubeletHasDiskPressure"; "kubelet has disk pressure")]}'
  await is "node/$NS-1" 'any(.spec.taints[]; .key == "node.kubernetes.io/disk-pressure")'
  for pod in $(k get pods -o name); do
    write_status "$pod" '{phase: "Failed", reason: "Evicted", message: "The node was low on resource: ephemeral-storage.",
      conditions: [{type: ("Ready", "ContainersReady"), status: "False", reason: "PodFailed"}], containerStatuses: null}'
  done
}
ready() { unschedulable; }
remove() { remove_labelled nodes; }
expect Node "$NS-1" 'disk.?pressure' -
