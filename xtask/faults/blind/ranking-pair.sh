# Two faults: an autoscaler targets a renamed Deployment, and an init container's image cannot be pulled.
pods=2
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
create() {
  deployment ranker-v3 '' . '.spec.replicas = 1'
  autoscaler ranker-cpu ranker-legacy
  deployment feature-store '' ".initContainers = [$(extra fetch-features 'echo fetched')]"' | .initContainers[0].image = "localhost/feature-fetcher:0.14.2"'
}
ready() { is hpa/ranker-cpu 'condition("AbleToScale"; "False")' && waiting 'ImagePull|ErrImage' && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect HorizontalPodAutoscaler ranker-cpu ranker-legacy
expect Deployment feature-store 'feature-fetcher:0\.14\.2'
