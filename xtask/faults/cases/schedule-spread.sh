# Two replicas must not share a node, and only one node takes them.
create() {
  deployment sessions '' '.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution = [
    {topologyKey: "kubernetes.io/hostname", labelSelector: {matchLabels: {app: $name}}}]' '.spec.replicas = 2'
}
ready() { unschedulable && container .ready; }
expect Deployment sessions 'anti-?affinity'
