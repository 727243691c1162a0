# A Deployment selects its pool, but tolerates the pool's taint with the wrong effect.
pods=1
create() {
  live_node
  deployment render-farm '' "$ON_NODE"' | .tolerations[0].effect = "NoExecute"'
}
ready() { unschedulable && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
remove() { remove_labelled nodes; }
expect Deployment render-farm dedicated
