# Two faults: an exec readiness probe that fails, and another workload's budget that allows no disruption.
pods=3
create() {
  deployment picker 'touch /tmp/worker.ready; echo "[INFO/MainProcess] celery@picker ready."; exec sleep 86400' \
    'main.ports = [] | main.readinessProbe = {exec: {command: ["cat", "/tmp/celery_heartbeat"]}, periodSeconds: 5, timeoutSeconds: 5}'
  service stock-db '.clusterIP = "None"'
  statefulset stock-db '' . '.spec.replicas = 2'
  object policy/v1 PodDisruptionBudget stock-db-guard '.spec = {minAvailable: "100%", selector: {matchLabels: {app: "stock-db"}}}'
}
ready() { up statefulset/stock-db && event Unhealthy && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect Deployment picker celery_heartbeat
expect PodDisruptionBudget stock-db-guard '100 ?%|minAvailable'
