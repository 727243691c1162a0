# The disruption budget demands every replica, so no node can ever be drained.
pods=2
create() {
  deployment tokens '' . '.spec.replicas = 2'
  k create poddisruptionbudget keep-alive --selector=app=tokens --min-available=2
}
ready() { is pdb/keep-alive '.status | .currentHealthy == 2 and .disruptionsAllowed == 0'; }
expect PodDisruptionBudget keep-alive 'min.?available'
