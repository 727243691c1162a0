# Healthy: the dead webhook fails open.
create() {
  dead_webhook Ignore
  deployment notifier
}
ready() { up deployment/notifier; }
remove() { remove_labelled validatingwebhookconfigurations; }
