# The claim names a storage class that does not exist.
create() {
  volume_claim tables "$NS-fast"
  deployment warehouse '' 'claim("tables")'
}
ready() { unschedulable && event 'ProvisioningFailed.*not found'; }
expect StorageClass "$NS-fast" "$NS-fast" -
