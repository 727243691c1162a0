# Healthy: a deleted pod is draining, well within its grace period.
create() {
  pod exporter 'until [ -e /tmp/drained ]; do sleep 1; done' '.terminationGracePeriodSeconds = 900'
  await container .ready
  k delete pod exporter --wait=false
}
ready() { is pod/exporter .metadata.deletionTimestamp; }
remove() { k exec exporter -- touch /tmp/drained || true; }
