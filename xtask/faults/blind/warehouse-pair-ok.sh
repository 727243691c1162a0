# An exec readiness probe that passes, and a budget that allows one disruption.
pods=3
create() {
  deployment picker 'touch /tmp/worker.ready; echo "[INFO/MainProcess] celery@picker ready."; exec sleep 86400' \
    'main.ports = [] | main.readinessProbe = {exec: {command: ["cat", "/tmp/worker.ready"]}, periodSeconds: 5, timeoutSeconds: 5}'
  service stock-db '.clusterIP = "None"'
  statefulset stock-db '' . '.spec.replicas = 2'
  object policy/v1 PodDisruptionBudget stock-db-guard '.spec = {minAvailable: "50%", selector: {matchLabels: {app: "stock-db"}}}'
}
ready() { up statefulset/stock-db && up deployment/picker; }
