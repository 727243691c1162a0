# Healthy: two replicas would only prefer not to share a node.
pods=2
create() {
  deployment sessions '' '.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution = [{weight: 100,
    podAffinityTerm: {topologyKey: "kubernetes.io/hostname", labelSelector: {matchLabels: {app: $name}}}}]' '.spec.replicas = 2'
}
ready() { up deployment/sessions; }
