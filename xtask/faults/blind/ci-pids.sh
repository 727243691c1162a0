# A node that runs build agents is short of process ids.
pods=2
create() {
  live_node '.conditions += [condition("PIDPressure"; "False"; "KubeletHasSufficientPID"; "kubelet has sufficient PID available")]'
  deployment build-agent '' "$ON_NODE" '.spec.replicas = 2'
  run_pods 2
  node_status '{conditions: [condition("PIDPressure"; "True"; "KubeletHasInsufficientPID"; "kubelet has insufficient PID available")]}'
}
ready() { is "node/$NS-1" 'any(.status.conditions[]; .type == "PIDPressure" and .status == "True" and (.lastTransitionTime | age > 60))'; }
remove() { remove_labelled nodes; }
expect Node "$NS-1" '\bPID|process id' -
