# Healthy: it writes less than its ephemeral storage limit.
create() {
  deployment transcoder 'dd if=/dev/zero of=/tmp/frames bs=1M count=8; exec sleep 86400' 'main.resources.limits["ephemeral-storage"] = "64Mi"'
}
ready() { up deployment/transcoder; }
