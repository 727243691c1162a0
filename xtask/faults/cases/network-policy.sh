# A policy denies all ingress to a served workload, and none allows any. The lab does not enforce it.
create() {
  served inventory
  deny_ingress
}
ready() { up deployment/inventory; }
expect NetworkPolicy lockdown 'inventory'
