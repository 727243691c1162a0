# Healthy: a workload is deliberately at zero, with its Service, autoscaler and disruption budget still there.
pods=0
create() {
  deployment preview '' . '.spec.replicas = 0'
  service preview
  autoscaler preview preview
  k create poddisruptionbudget preview --selector=app=preview --max-unavailable=1
}
ready() { is hpa/preview 'any(.status.conditions[]?; .reason == "ScalingDisabled")'; }
