# A Go controller holds its leader-election lease.
pods=1
RUN=$(cat <<'EOF'
echo "I0102 10:14:02.118204       1 leaderelection.go:250] attempting to acquire leader lease $POD_NAMESPACE/dns-sync-lock..."
echo "I0102 10:14:02.204417       1 leaderelection.go:260] successfully acquired lease $POD_NAMESPACE/dns-sync-lock"
EOF
)
create() {
  grant dns-sync-controller services
  k create role leader-election --verb=get,create,update --resource=leases.coordination.k8s.io
  k create rolebinding leader-election --role=leader-election "--serviceaccount=$NS:dns-sync-controller"
  deployment dns-sync "$RUN; $SERVE" "$PROBED"' | .serviceAccountName = "dns-sync-controller"
    | main.env = [{name: "POD_NAMESPACE", valueFrom: {fieldRef: {fieldPath: "metadata.namespace"}}}]'
}
ready() { up deployment/dns-sync; }
