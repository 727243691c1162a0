# Healthy: the pod tolerates its dedicated node's taint.
pods=0
create() {
  live_node
  deployment trainer '' "$ON_NODE"
  run_pods 1
}
ready() { up deployment/trainer; }
remove() { remove_labelled nodes; }
