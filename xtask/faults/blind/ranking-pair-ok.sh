# An autoscaler is idle over a Deployment parked at zero, and an init container's image is there.
pods=2
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
create() {
  deployment ranker-v3 '' . '.spec.replicas = 0'
  autoscaler ranker-cpu ranker-v3
  deployment feature-store '' ".initContainers = [$(extra fetch-features 'echo fetched')]"' | .initContainers[0].image = "localhost/busybox:2"'
}
ready() { is hpa/ranker-cpu 'condition("AbleToScale"; "True")' && up deployment/feature-store; }
