# Healthy: a node was short of disk, and has recovered.
pods=0
create() {
  live_node '.conditions[2] = condition("DiskPressure"; "True"; "KubeletHasDiskPressure"; "kubelet has disk pressure")'
  await is "node/$NS-1" 'any(.spec.taints[]; .key == "node.kubernetes.io/disk-pressure")'
  node_status '{conditions: [condition("DiskPressure"; "False"; "KubeletHasNoDiskPressure"; "kubelet has no disk pressure")]}'
}
ready() { is "node/$NS-1" '.spec.taints | length == 1'; }
remove() { remove_labelled nodes; }
