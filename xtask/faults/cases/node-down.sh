# A node stops reporting, and takes two workloads and a Service with it.
pods=0
create() {
  node
  deployment ledger '' "$ON_NODE" '.spec.replicas = 2'
  served mailer . "$ON_NODE"
  run_pods 3
}
ready() { is "node/$NS-1" 'condition("Ready"; "Unknown")' && ! some pods 'condition("Ready"; "True")'; }
remove() { remove_labelled nodes; }
expect Node "$NS-1" 'not ?ready|stopped posting|unreachable' -
