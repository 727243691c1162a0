# Healthy: the disruption budget lets one replica go.
pods=2
create() {
  deployment tokens '' . '.spec.replicas = 2'
  k create poddisruptionbudget keep-alive --selector=app=tokens --min-available=1
}
ready() { is pdb/keep-alive '.status.disruptionsAllowed == 1'; }
