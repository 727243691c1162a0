# A pool's only node was cordoned for maintenance, and is open again.
pods=2
create() {
  live_node
  kubectl cordon "$NS-1"
  kubectl uncordon "$NS-1"
  deployment spark-history '' "$ON_NODE"
  deployment notebook-hub '' "$ON_NODE"
  run_pods 2
}
ready() { up deployment/spark-history && up deployment/notebook-hub; }
remove() { remove_labelled nodes; }
