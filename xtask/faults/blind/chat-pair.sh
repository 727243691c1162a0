# Two faults: a StatefulSet's governing Service is missing, and a native sidecar exits with a JSON fatal line.
pods=2
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
TUNNEL=$(cat <<'EOF'
echo '{"level":"info","logger":"tunnel","msg":"reading configuration"}'
echo '{"level":"fatal","logger":"tunnel","msg":"cannot start","error":"invalid instance connection name: chat-prod-main"}'
exit 1
EOF
)
create() {
  statefulset presence '' . '.spec.serviceName = "presence-peers"'
  deployment history-api '' ".initContainers = [$(extra sql-tunnel "$TUNNEL") + {restartPolicy: \"Always\"}]"
}
ready() { up statefulset/presence && restarted 3 && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect Service presence-peers presence-peers
expect Deployment history-api 'invalid instance connection name'
