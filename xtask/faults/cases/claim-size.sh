# The only volume of the class is too small, so the claim never binds.
create() {
  storage_class Immediate
  volume 100Mi
  volume_claim segments "$NS"
  deployment archive '' 'claim("segments")'
}
ready() { unschedulable && event 'ProvisioningFailed|FailedBinding'; }
remove() { remove_labelled storageclasses,persistentvolumes; }
expect PersistentVolumeClaim segments 'bound|bind|pending|provision'
