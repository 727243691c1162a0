# A Node client dies because a store in another namespace lacks a Secret's key.
pods=2
RUN=$(cat <<'EOF'
host=${SESSION_URL#redis://}; host=${host%%:*}
tries=0
until nc -w 2 "$host" 6379 -e true 2>/dev/null; do
  tries=$((tries + 1))
  if [ $tries -ge 2 ]; then
    echo "Error: connect ECONNREFUSED $host:6379"
    echo '    at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1607:16)'
    exit 1
  fi
  sleep 1
done
EOF
)
create() {
  local data=$NS-data ip
  namespace "$data"
  NS=$data k create secret generic session-store-auth --from-literal=password=test-only
  NS=$data deployment session-store '' "$PROBED"' | main.env = [{name: "REDIS_PASSWORD", valueFrom: {secretKeyRef: {name: "session-store-auth", key: "requirepass"}}}]'
  NS=$data service session-store '.ports = [{name: "redis", port: 6379, targetPort: "http"}]'
  ip=$(kubectl -n "$data" get service session-store -o 'jsonpath={.spec.clusterIP}')
  deployment booking-web "$RUN; $SERVE" "$PROBED | setenv(\"SESSION_URL\"; \"redis://session-store.$data.svc:6379/0\")
    | .hostAliases = [{ip: \"$ip\", hostnames: [\"session-store.$data.svc\"]}]"
}
ready() { restarted 3; }
expect Secret session-store-auth requirepass "$NS-data"
