# A DaemonSet mounts a host path in a namespace that enforces baseline.
pods=1
create() {
  kubectl label namespace "$NS" pod-security.kubernetes.io/enforce=baseline
  sleep 2
  daemonset host-metrics '' 'mount({hostPath: {path: "/var/lib/faults/\($ns)", type: "DirectoryOrCreate"}}) | main.volumeMounts[0].readOnly = true'
}
ready() { refused PodSecurity && is daemonset/host-metrics '.metadata.creationTimestamp | age > 45'; }
expect DaemonSet host-metrics hostPath
