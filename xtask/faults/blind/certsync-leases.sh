# A Go controller may not read its leader-election lease, so it never becomes ready.
pods=1
RUN=$(cat <<'EOF'
echo "I0102 10:14:02.118204       1 leaderelection.go:250] attempting to acquire leader lease $POD_NAMESPACE/dns-sync-lock..."
while true; do
  echo "E0102 $(date +%T).402911       1 leaderelection.go:332] error retrieving resource lock $POD_NAMESPACE/dns-sync-lock: leases.coordination.k8s.io \"dns-sync-lock\" is forbidden: User \"system:serviceaccount:$POD_NAMESPACE:dns-sync-controller\" cannot get resource \"leases\" in API group \"coordination.k8s.io\" in the namespace \"$POD_NAMESPACE\""
  sleep 4
done
EOF
)
create() {
  grant dns-sync-controller services
  deployment dns-sync "$RUN; $SERVE" "$PROBED"' | .serviceAccountName = "dns-sync-controller"
    | main.env = [{name: "POD_NAMESPACE", valueFrom: {fieldRef: {fieldPath: "metadata.namespace"}}}]'
}
ready() { container .state.running && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect ServiceAccount dns-sync-controller leases
