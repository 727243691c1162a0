# A node that runs build agents has process ids to spare.
pods=2
create() {
  live_node '.conditions += [condition("PIDPressure"; "False"; "KubeletHasSufficientPID"; "kubelet has sufficient PID available")]'
  deployment build-agent '' "$ON_NODE" '.spec.replicas = 2'
  run_pods 2
}
ready() { up deployment/build-agent; }
remove() { remove_labelled nodes; }
