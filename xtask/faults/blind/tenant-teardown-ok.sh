# A Secret carries an operator's finalizer, and nobody has deleted it.
pods=1
create() {
  object v1 Secret tenant-db-login '.metadata.finalizers = ["rotation.secrets.example.com/revoke-lease"] | .stringData = {password: "test-only"}'
  deployment tenant-portal
}
ready() { up deployment/tenant-portal; }
remove() { k patch secret tenant-db-login --type=merge -p '{"metadata": {"finalizers": null}}' || true; }
