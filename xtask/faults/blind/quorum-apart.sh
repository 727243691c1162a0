# A StatefulSet's members must sit on different nodes, and there is only one for them.
pods=2
create() {
  service keeper '.clusterIP = "None"'
  statefulset keeper '' '{labelSelector: {matchLabels: {app: "keeper"}}, topologyKey: "kubernetes.io/hostname"} as $term
    | .affinity.podAntiAffinity = {requiredDuringSchedulingIgnoredDuringExecution: [$term]}' '.spec.replicas = 2'
}
ready() { unschedulable && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect StatefulSet keeper 'anti-?affinity'
