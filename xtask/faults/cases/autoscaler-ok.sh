# Healthy: the autoscaler rests at its minimum. A custom resource stands in for the external metrics API.
create() {
  definition external.metrics.k8s.io v1beta1 backlog ExternalMetricValue
  await object external.metrics.k8s.io/v1beta1 ExternalMetricValue queue '. + {metricName: "backlog", value: "0", timestamp: (now | todate)}'
  released api
  autoscaler scaler api '.behavior.scaleDown.stabilizationWindowSeconds = 0
    | .metrics = [{type: "External", external: {metric: {name: "backlog"}, target: {type: "AverageValue", averageValue: "30"}}}]'
}
ready() { is hpa/scaler 'condition("ScalingActive"; "True") and any(.status.conditions[]; .reason == "TooFewReplicas")'; }
remove() { remove_labelled customresourcedefinitions; }
