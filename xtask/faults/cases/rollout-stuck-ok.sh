# Healthy: the rollout is paused on purpose, with a change waiting.
create() {
  released invoices
  k rollout pause deployment/invoices
  k set env deployment/invoices MIGRATE=true
}
ready() { is deployment/invoices '.status.observedGeneration == .metadata.generation and condition("Progressing"; "Unknown")'; }
