#!/bin/bash
# Records the demo's two snapshots on an otherwise empty lab (xtask/lab/lab.sh up).
#
#   demo.sh ORRERY_BINARY OUT_DIR
#
#   OUT_DIR/incident.json.gz   a rollout of shop/cart has mistyped DB_HOST, and its group cart-events lags
#   OUT_DIR/fixed.json.gz      it has been rolled back, and the lag has drained
set -euo pipefail

FAULTS=$(cd "$(dirname "$0")" && pwd)
LAB=$(realpath -m "${ORRERY_LAB_DIR:-/var/tmp/orrery-lab}")
PATIENCE=${FAULTS_PATIENCE:-180}
NS=shop
# Never the caller's own cluster: this deletes a namespace.
export KUBECONFIG=$LAB/run/k8s/admin.kubeconfig PATH=$LAB/bin:$PATH
. "$FAULTS/case.sh"
. "$FAULTS/k8s.sh"
. "$FAULTS/scenes.sh"
. "$FAULTS/kafka.sh"
TOPIC=orders GROUP=cart-events

say() { echo "demo: $*" >&2; }
die() { say "$@" && exit 2; }

# logs LINE...: a script that logs them.
logs() { printf 'echo "$(date -u +%%FT%%TZ) %s"\n' "$@"; }

neighbours() {
  k create configmap shop-settings --from-literal=CURRENCY=EUR --from-literal=LOG_LEVEL=info
  k create secret generic db-credentials --from-literal=DB_USER=shop --from-literal=DB_PASSWORD=not-a-real-password
  local database='setenv("DB_HOST"; "db-primary")
    | main.envFrom = [{configMapRef: {name: "shop-settings"}}, {secretRef: {name: "db-credentials"}}]'
  local postgres='.ports = [{name: "postgres", port: 5432, targetPort: 5432}] | .selector.app = "db-primary"'

  statefulset db-primary "$(logs 'LOG: listening on port 5432' 'LOG: database system is ready to accept connections')
exec httpd -f -p 5432 -h /tmp" 'main.ports = [{name: "postgres", containerPort: 5432}] | main.readinessProbe.tcpSocket.port = 5432' \
    '.spec.serviceName = "db-primary-headless"'
  service db-primary "$postgres"
  service db-primary-headless "$postgres"' | .clusterIP = "None"'

  deployment catalog "$(logs 'INFO connected to $DB_HOST:5432' 'INFO loaded 1284 products, 0 errors')
$SERVE" "$PROBED | $database"
  service catalog

  deployment checkout "$(logs 'INFO connected to $DB_HOST:5432' 'INFO consuming $KAFKA_TOPIC as $KAFKA_GROUP_ID')
$SERVE" "$PROBED | $database"' | setenv("KAFKA_TOPIC"; "payments") | setenv("KAFKA_GROUP_ID"; "checkout-payments")'
  service checkout
  payments topic 3 3 --config min.insync.replicas=2
  payments producer payments 40
  payments background checkout follow checkout

  cronjob sales-report "$(logs 'INFO summed 312 orders' 'INFO report written')" "$database" '.spec.schedule = "0 3 * * *"'
  k create job sales-report-manual --from=cronjob/sales-report
}

payments() { TOPIC=payments GROUP=checkout-payments "$@"; }

neighbours_healthy() {
  up statefulset/db-primary && up deployment/catalog && up deployment/checkout &&
    is job/sales-report-manual .status.succeeded && payments keeping_up
}

crash_looping() {
  is pods '[.items[] | select(.metadata.labels.app == "cart").status.containerStatuses[0]]
    | length == 2 and all(.restartCount >= 3 and .state.running == null)'
}

snapshot() {
  env -i DOCKER_HOST=none "HOME=$WORK" "KUBECONFIG=$KUBECONFIG" "ORRERY_DATA_DIR=$WORK/data" "KAFKA_BOOTSTRAP_SERVERS=$BOOTSTRAP" \
    "$ORRERY" snapshot "$OUT/$1.json.gz" </dev/null
  say "wrote $OUT/$1.json.gz at $SECONDS s"
}

finish() {
  remove_kafka || say "could not remove the topics and groups listed in $MADE"
  kubectl delete namespace $NS --timeout="${PATIENCE}s"
  rm -rf "$WORK"
}

[[ $# -eq 2 && -f $1 && -x $1 ]] || { sed -n '2,7s/^# \?//p' "$0" >&2 && exit 2; }
ORRERY=$(realpath "$1") OUT=$(realpath -m "$2")
kubectl get --raw /readyz >/dev/null || die "the lab is not up: run xtask/lab/lab.sh up"
# These names have no prefix, and clearing up must not take someone else's.
mkdir -p "$OUT" "$LAB/run/faults"
taken=$(tool topics --list && tool consumer-groups --list)
! grep -Ex 'orders|payments|cart-events|checkout-payments' <<<"$taken" || die "Kafka already has the above"
namespace $NS
WORK=$(mktemp -dt orrery-demo.XXXXXX)
trap finish EXIT

neighbours
topic 3 3 --config min.insync.replicas=2
producer orders 80
consuming_app cart 2
await neighbours_healthy

k set env deployment/cart DB_HOST=db-primry
await crash_looping
await group_is 'members == 0 and lag > 3000'
snapshot incident

k rollout undo deployment/cart
await up deployment/cart
await group_is 'members == 2 and lag < 300'
snapshot fixed
