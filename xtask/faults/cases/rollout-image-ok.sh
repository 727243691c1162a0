# Healthy: a rollout in progress, whose new pod is still within its warm-up.
pods=2
create() {
  released storefront '' "$PROBED"
  service storefront
  deployment storefront '' "$PROBED"' | main.image = "localhost/busybox:2" | main.readinessProbe.initialDelaySeconds = 540'
}
ready() { container '.state.running and (.ready | not)'; }
