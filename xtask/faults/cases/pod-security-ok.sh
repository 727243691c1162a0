# Healthy: the pod meets the enforced standard, and a stricter one only warns.
create() {
  kubectl label namespace "$NS" pod-security.kubernetes.io/{enforce=baseline,warn=restricted,audit=restricted}
  deployment profiler
}
ready() { up deployment/profiler; }
