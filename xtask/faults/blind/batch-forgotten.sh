# A pool's only node was left cordoned, so two workloads cannot be placed.
pods=2
create() {
  live_node
  kubectl cordon "$NS-1"
  deployment spark-history '' "$ON_NODE"
  deployment notebook-hub '' "$ON_NODE"
}
ready() { unschedulable && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
remove() { remove_labelled nodes; }
expect Node "$NS-1" 'cordon|unschedulable' -
