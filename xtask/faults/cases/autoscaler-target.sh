# The autoscaler still names a Deployment that has been renamed.
create() {
  deployment api
  autoscaler scaler api-legacy
}
ready() { up deployment/api && is hpa/scaler 'condition("AbleToScale"; "False")'; }
expect HorizontalPodAutoscaler scaler 'api-legacy'
