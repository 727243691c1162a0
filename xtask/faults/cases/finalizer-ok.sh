# Healthy: an object has a finalizer, and nobody has deleted it.
create() {
  released exporter
  hold deployment/exporter
}
ready() { is deployment/exporter .metadata.finalizers; }
