# A DaemonSet mounts a host path in a namespace that only warns of it.
pods=1
create() {
  kubectl label namespace "$NS" pod-security.kubernetes.io/warn=baseline
  daemonset host-metrics '' 'mount({hostPath: {path: "/var/lib/faults/\($ns)", type: "DirectoryOrCreate"}}) | main.volumeMounts[0].readOnly = true'
}
ready() { is daemonset/host-metrics '.status.numberReady == 1'; }
