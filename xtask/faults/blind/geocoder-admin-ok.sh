# A Service's second port targets a sidecar's named port.
pods=1
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
create() {
  deployment geocoder '' "$PROBED | .containers += [$(extra auth-proxy 'exec httpd -f -p 4180 -h /tmp')]"' | .containers[1].ports = [{name: "oauth", containerPort: 4180}]'
  service geocoder '.ports = [{name: "internal", port: 80, targetPort: "http"}, {name: "public", port: 8443, targetPort: "oauth"}]'
}
ready() { up deployment/geocoder; }
