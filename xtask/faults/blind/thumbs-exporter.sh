# A Go sidecar panics while the main container serves.
pods=1
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
EXPORTER=$(cat <<'EOF'
echo 'level=info caller=main.go:61 msg="starting statsd bridge" version=0.9.3' >&2
echo 'panic: duplicate metrics collector registration attempted' >&2
printf '\ngoroutine 1 [running]:\nmain.register(0xc000132000)\n\t/src/cmd/bridge/metrics.go:44 +0x1a5\nmain.main()\n\t/src/cmd/bridge/main.go:73 +0x2c\n' >&2
exit 2
EOF
)
create() {
  deployment thumbnailer '' "$PROBED | .containers += [$(extra statsd-bridge "$EXPORTER")]"
  service thumbnailer '.ports[0].targetPort = "http"'
}
ready() { restarted 3; }
expect Deployment thumbnailer 'duplicate metrics collector'
