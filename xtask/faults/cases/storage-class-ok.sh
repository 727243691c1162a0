# Healthy: the class does not exist, but a volume made by hand carries its name, and the claim is bound.
create() {
  volume 1Gi
  volume_claim tables "$NS"
  await is pvc/tables '.status.phase == "Bound"'
  deployment warehouse '' 'claim("tables")'
}
ready() { up deployment/warehouse; }
remove() { remove_labelled persistentvolumes; }
