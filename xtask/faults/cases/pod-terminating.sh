# A deleted pod is held by a finalizer that nothing removes.
create() {
  pod exporter
  await container .ready
  hold pod/exporter
  k delete pod exporter --wait=false
}
ready() { overdue pod/exporter; }
expect Pod exporter 'backup\.example\.com/archive'
