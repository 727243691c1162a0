# A node that is ready, under a StatefulSet and a DaemonSet, with a vendor's condition.
pods=3
create() {
  live_node '.conditions += [condition("ContainerRuntimeUnhealthy"; "False"; "ContainerRuntimeIsHealthy"; "containerd is functioning properly")]'
  service shard '.clusterIP = "None"'
  statefulset shard '' "$ON_NODE" '.spec.replicas = 2 | .spec.podManagementPolicy = "Parallel"'
  daemonset disk-agent '' "$ON_NODE"
  run_pods 3
}
ready() { up statefulset/shard; }
remove() { remove_labelled nodes; }
