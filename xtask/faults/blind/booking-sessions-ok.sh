# A Node client reaches a store in another namespace.
pods=2
RUN=$(cat <<'EOF'
host=${SESSION_URL#redis://}; host=${host%%:*}
tries=0
until nc -w 2 "$host" 6379 -e true 2>/dev/null; do
  tries=$((tries + 1))
  if [ $tries -ge 60 ]; then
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
  NS=$data k create secret generic session-store-auth --from-literal=requirepass=test-only
  NS=$data deployment session-store '' "$PROBED"' | main.env = [{name: "REDIS_PASSWORD", valueFrom: {secretKeyRef: {name: "session-store-auth", key: "requirepass"}}}]'
  NS=$data service session-store '.ports = [{name: "redis", port: 6379, targetPort: "http"}]'
  NS=$data await up deployment/session-store
  ip=$(kubectl -n "$data" get service session-store -o 'jsonpath={.spec.clusterIP}')
  deployment booking-web "$RUN; $SERVE" "$PROBED | setenv(\"SESSION_URL\"; \"redis://session-store.$data.svc:6379/0\")
    | .hostAliases = [{ip: \"$ip\", hostnames: [\"session-store.$data.svc\"]}]"
}
ready() { up deployment/booking-web; }
