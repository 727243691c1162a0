# The pod selects a dedicated node, but does not tolerate its taint.
pods=0
create() {
  live_node
  await is "node/$NS-1" '.spec.taints | length == 1'
  deployment trainer '' "$ON_NODE | del(.tolerations)"
}
ready() { unschedulable; }
remove() { remove_labelled nodes; }
expect Deployment trainer "dedicated\\W+$NS"
