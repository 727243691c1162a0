# A StatefulSet has its governing Service, and a native sidecar runs.
pods=2
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
TUNNEL=$(cat <<'EOF'
echo '{"level":"info","logger":"tunnel","msg":"reading configuration"}'
echo '{"level":"info","logger":"tunnel","msg":"ready for new connections","error":null}'
exec sleep 86400
EOF
)
create() {
  service presence-peers '.clusterIP = "None" | .selector = {app: "presence"} | .publishNotReadyAddresses = true'
  statefulset presence '' . '.spec.serviceName = "presence-peers"'
  deployment history-api '' ".initContainers = [$(extra sql-tunnel "$TUNNEL") + {restartPolicy: \"Always\"}]"
}
ready() { up statefulset/presence && up deployment/history-api; }
