#!/bin/bash
# Fills the lab's API server (xtask/lab/lab.sh up k8s) with healthy pods, and times `orrery triage` on them.
#
#   k8s.sh ORRERY_BINARY [K8SGPT_BINARY]
#
# PODS (5000), in Deployments of 10, are spread over NAMESPACES (20) and NODES (50), which have no kubelet.
# The nodes are kept Ready until the script ends, for 10 minutes at most.
# It needs a fresh lab and removes nothing: `lab.sh up` resets the lab.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

PODS=${PODS:-5000} NAMESPACES=${NAMESPACES:-20} NODES=${NODES:-50}
RUN=$LAB/run/k8s
TARGET=("KUBECONFIG=$RUN/admin.kubeconfig")
LISTS=(
  api/v1/{pods,'events?fieldSelector=type=Warning',nodes,namespaces,services,configmaps,secrets,serviceaccounts}
  api/v1/{persistentvolumeclaims,resourcequotas,limitranges}
  apis/apps/v1/{replicasets,deployments,statefulsets,daemonsets,controllerrevisions}
  apis/batch/v1/{jobs,cronjobs}
  apis/storage.k8s.io/v1/storageclasses
  apis/networking.k8s.io/v1/{ingresses,networkpolicies}
  apis/autoscaling/v2/horizontalpodautoscalers
  apis/policy/v1/poddisruptionbudgets
  apis/admissionregistration.k8s.io/v1/{validating,mutating}webhookconfigurations
)

measure_download() {
  local list megabytes urls=()
  for list in "${LISTS[@]}"; do urls+=(-o /dev/null "https://127.0.0.1:6443/$list"); done
  echo "Authorization: Bearer $(<"$RUN/admin.token")" >"$WORK/header"
  measure curl 5 curl --parallel --fail-early -fsSm 60 --cacert "$RUN/ca.crt" -H "@$WORK/header" \
    -w '%{size_download}\n' "${urls[@]}" || failed curl
  megabytes=$(calculate "($(paste -sd+ "$WORK/curl.out")) / 1e6")
  echo "curl, ${#LISTS[@]} lists: $WALL s, $megabytes MB; plus 20 ms a MB: $(calculate "$WALL + 0.02 * $megabytes") s"
}

measure_k8sgpt() {
  local status=0
  measure k8sgpt 3 timeout 60 "$K8SGPT" analyze -o json || status=$?
  case $status in
    0) echo "k8sgpt analyze: $WALL s, $RSS MB peak RSS" ;;
    124) echo "k8sgpt analyze: over 60 s" ;;
    *) failed k8sgpt ;;
  esac
}

[[ $# -eq 1 || $# -eq 2 ]] || usage
K8SGPT=${2:+$(realpath -e "$2")}
prepare "$1"
FILL=("${ISOLATED[@]}" /usr/bin/python3 "$(dirname "$0")/fill_k8s.py" "$RUN" "$PODS" "$NAMESPACES" "$NODES")
"${FILL[@]}" nodes || die "could not add the nodes: run xtask/lab/lab.sh up k8s"
"${FILL[@]}" heartbeat &
HEARTBEAT=$!
trap 'kill "$HEARTBEAT" 2>/dev/null || true' EXIT
"${FILL[@]}" workloads || die "could not add the workloads"
say "filled in $SECONDS s"

echo "$PODS pods, $NAMESPACES namespaces, $NODES nodes; medians"
measure_triage 5
measure_download
[ -z "$K8SGPT" ] || measure_k8sgpt
kill -0 "$HEARTBEAT" 2>/dev/null || die "the nodes' heartbeat ended early, so the cluster may not have been healthy"
say "$SECONDS s; outputs are in $WORK"
