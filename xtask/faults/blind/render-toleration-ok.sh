# A Deployment selects its pool and tolerates its taint.
pods=1
create() {
  live_node
  deployment render-farm '' "$ON_NODE"' | .tolerations[0].effect = "NoSchedule"'
  run_pods 1
}
ready() { up deployment/render-farm; }
remove() { remove_labelled nodes; }
