# The pod writes more than its ephemeral storage limit, and is evicted each time.
create() {
  deployment transcoder 'dd if=/dev/zero of=/tmp/frames bs=1M count=8; exec sleep 86400' 'main.resources.limits["ephemeral-storage"] = "4Mi"'
}
ready() { is pods '[.items[] | select(.status.reason == "Evicted")] | length >= 2'; }
expect Deployment transcoder 'ephemeral'
