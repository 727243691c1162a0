# A StatefulSet's members would rather sit apart, and share a node.
pods=2
create() {
  service keeper '.clusterIP = "None"'
  statefulset keeper '' '{labelSelector: {matchLabels: {app: "keeper"}}, topologyKey: "kubernetes.io/hostname"} as $term
    | .affinity.podAntiAffinity = {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: $term}]}' '.spec.replicas = 2'
}
ready() { up statefulset/keeper; }
