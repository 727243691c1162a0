# A DaemonSet's two containers run different tags.
pods=1
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
create() {
  daemonset log-shipper '' ".containers += [$(extra config-reloader 'exec sleep 86400')]"' | .containers[1].image = "localhost/busybox:2"'
}
ready() { is daemonset/log-shipper '.status.numberReady == 1'; }
