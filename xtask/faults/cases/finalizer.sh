# A deleted claim is held by a finalizer that nothing removes.
pods=0
create() {
  storage_class WaitForFirstConsumer
  volume_claim old-data "$NS"
  hold pvc/old-data
  k delete pvc old-data --wait=false
}
ready() { overdue pvc/old-data; }
remove() { remove_labelled storageclasses; }
expect PersistentVolumeClaim old-data 'backup\.example\.com/archive'
