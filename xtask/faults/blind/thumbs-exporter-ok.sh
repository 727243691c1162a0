# A Go sidecar recovered from one panic in a handler and runs on.
pods=1
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
EXPORTER=$(cat <<'EOF'
echo 'level=info caller=main.go:61 msg="starting statsd bridge" version=0.9.3' >&2
echo 'level=warn msg="recovered from panic in handler" err="context canceled"' >&2
exec sleep 86400
EOF
)
create() {
  deployment thumbnailer '' "$PROBED | .containers += [$(extra statsd-bridge "$EXPORTER")]"
  service thumbnailer '.ports[0].targetPort = "http"'
}
ready() { up deployment/thumbnailer; }
