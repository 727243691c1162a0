# The quota allows one of three replicas.
create() {
  quota 1
  deployment workers '' . '.spec.replicas = 3'
}
ready() { refused 'exceeded quota' && container .ready; }
expect ResourceQuota team-budget 'pods'
