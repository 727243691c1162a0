# Part of run.sh: scores k8sgpt on the same batch. Without --explain it talks to the cluster only.

# Its default analyzers, then the optional ones that bear on some case.
K8SGPT_ANALYZERS=Pod,DaemonSet,Deployment,ReplicaSet,PersistentVolumeClaim,Service,Ingress,StatefulSet,Job,CronJob,Node
K8SGPT_ANALYZERS+=,ValidatingWebhookConfiguration,MutatingWebhookConfiguration,ConfigMap
K8SGPT_ANALYZERS+=,HorizontalPodAutoscaler,PodDisruptionBudget,NetworkPolicy,Log,HTTPRoute,Storage

# k8sgpt_run MODE OPTION...
k8sgpt_run() {
  local report=$OUT.k8sgpt-$1.json
  isolated "$K8SGPT" analyze -o json "${@:2}" >"$report.log" 2>&1 || die "k8sgpt failed; see $report.log"
  sed -n '/^{/,/^}/p' "$report.log" >"$report" # it prints warnings before its JSON
  jq -L "$FAULTS" --slurpfile batch "$OUT.expected.json" 'include "k8sgpt"; score_k8sgpt($batch[0])' "$report" >"$OUT.k8sgpt-$1-score.json"
}

k8sgpt_batch() {
  k8sgpt_run default
  k8sgpt_run optional --filter "$K8SGPT_ANALYZERS"
}

k8sgpt_totals() {
  local mode
  for mode in default optional; do
    echo "k8sgpt with its $mode analyzers: $(jq -rs -L "$FAULTS" 'include "k8sgpt"; totals_k8sgpt' "$WORK"/batch-*.k8sgpt-$mode-score.json)"
  done
}
