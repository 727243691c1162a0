# Healthy: a node has vendor conditions, some good when true and some good when false.
pods=0
create() {
  live_node '.conditions += [condition("EtcdIsVoter"; "True"; "MemberNotLearner"; "Node is a voting member of the etcd cluster"),
    condition("SysctlChanged"; "True"; "NodeSysctlChange"; "net.core.somaxconn differs from the default"),
    condition("NetworkingReady"; "True"; "NetworkingIsReady"; "Monitoring for the Networking system is active"),
    condition("KernelDeadlock"; "False"; "KernelHasNoDeadlock"; "kernel has no deadlock")]'
}
ready() { is "node/$NS-1" '.spec.taints | length == 1'; }
remove() { remove_labelled nodes; }
