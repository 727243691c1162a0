# A DaemonSet's second container names a tag that was never pushed.
pods=1
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
create() {
  daemonset log-shipper '' ".containers += [$(extra config-reloader 'exec sleep 86400')]"' | .containers[1].image = "localhost/busybox:2.4.1-rc3"'
}
ready() { waiting 'ImagePull|ErrImage' && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect DaemonSet log-shipper '2\.4\.1-rc3'
