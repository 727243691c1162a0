# Healthy: a Job succeeded after a failed attempt.
create() {
  job backfill '[ -n "$SCHEMA" ] || { echo "ERROR the schema is not ready"; exit 2; }' \
    'main.envFrom = [{configMapRef: {name: "schema", optional: true}}]' '.spec.backoffLimit = 6'
  await some pods '.status.phase == "Failed"'
  k create configmap schema --from-literal=SCHEMA=7
}
ready() { is job/backfill 'condition("Complete"; "True")'; }
