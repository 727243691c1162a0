# A node's container runtime is down, under a StatefulSet and a DaemonSet.
pods=3
create() {
  live_node '.conditions += [condition("ContainerRuntimeUnhealthy"; "False"; "ContainerRuntimeIsHealthy"; "containerd is functioning properly")]'
  service shard '.clusterIP = "None"'
  statefulset shard '' "$ON_NODE" '.spec.replicas = 2 | .spec.podManagementPolicy = "Parallel"'
  daemonset disk-agent '' "$ON_NODE"
  run_pods 3
  node_status '{conditions: [condition("Ready"; "False"; "KubeletNotReady"; "container runtime is down, PLEG is not healthy")]}'
}
ready() { is "node/$NS-1" 'any(.status.conditions[]; .type == "Ready" and .status != "True" and (.lastTransitionTime | age > 60))'; }
remove() { remove_labelled nodes; }
expect Node "$NS-1" 'runtime is down|PLEG' -
