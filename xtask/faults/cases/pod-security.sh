# The namespace enforces the baseline standard, and the pod wants the host's process ids.
create() {
  kubectl label namespace "$NS" pod-security.kubernetes.io/enforce=baseline
  deployment profiler '' '.hostPID = true'
}
ready() { refused PodSecurity; }
expect 'Namespace|Deployment' "$NS|profiler" 'hostPID'
