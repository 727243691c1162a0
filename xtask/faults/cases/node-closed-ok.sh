# Healthy: one node is cordoned for maintenance, and another takes the pods.
create() {
  live_node
  kubectl cordon "$NS-1"
  deployment checkout
}
ready() { up deployment/checkout; }
remove() { remove_labelled nodes; }
