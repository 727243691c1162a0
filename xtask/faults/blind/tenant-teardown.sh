# A deleted Secret is held by the finalizer of an uninstalled operator.
pods=1
create() {
  object v1 Secret tenant-db-login '.metadata.finalizers = ["rotation.secrets.example.com/revoke-lease"] | .stringData = {password: "test-only"}'
  deployment tenant-portal
  k delete secret tenant-db-login --wait=false
}
ready() { up deployment/tenant-portal && overdue secret/tenant-db-login; }
remove() { k patch secret tenant-db-login --type=merge -p '{"metadata": {"finalizers": null}}' || true; }
expect Secret tenant-db-login revoke-lease
