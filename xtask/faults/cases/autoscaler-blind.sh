# The autoscaler wants processor use, and nothing serves it.
create() {
  deployment api '' 'main.resources.requests.cpu = "10m"'
  autoscaler scaler api
}
ready() { up deployment/api && is hpa/scaler 'condition("ScalingActive"; "False")'; }
expect HorizontalPodAutoscaler scaler 'metric'
