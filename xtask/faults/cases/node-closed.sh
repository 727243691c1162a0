# The only node was left cordoned, so no new pod can run.
exclusive=yes
create() {
  kubectl cordon lab-node
  deployment checkout '' . '.spec.replicas = 2'
  deployment mailer
}
ready() { is pods '[.items[] | select(condition("PodScheduled"; "False"))] | length == 3'; }
healed() { up deployment/checkout && up deployment/mailer; }
remove() { kubectl uncordon lab-node; }
expect Node lab-node 'cordon|unschedulable' -
