# Healthy: the claim is pending only because it waits for its first consumer.
pods=0
create() {
  storage_class WaitForFirstConsumer
  volume_claim segments "$NS"
}
ready() { event WaitForFirstConsumer; }
remove() { remove_labelled storageclasses; }
