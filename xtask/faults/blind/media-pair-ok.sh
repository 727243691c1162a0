# A Bucket resource is ready, and an Ingress has its TLS Secret.
pods=1
create() {
  definition "$NS.example.com" v1beta1 buckets Bucket
  await object "$NS.example.com/v1beta1" Bucket cold-originals '.spec.region = "eu-west-1" | .status.conditions = ([{type: "Synced", status: "True", reason: "ReconcileSuccess"},
    {type: "Ready", status: "True", reason: "Available"}]
    | map(.lastTransitionTime = (now - 2400 | todate)))'
  cluster_object networking.k8s.io/v1 IngressClass "$NS" '.spec.controller = "example.com/ingress"'
  served press-kit
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 -subj /CN=press.example.com \
    -addext subjectAltName=DNS:press.example.com -keyout "$STATE/tls.key" -out "$STATE/tls.crt" 2>/dev/null
  k create secret tls press-wildcard-2027 "--cert=$STATE/tls.crt" "--key=$STATE/tls.key"
  k create ingress press "--class=$NS" '--rule=press.example.com/*=press-kit:80,tls=press-wildcard-2027'
}
ready() { up deployment/press-kit; }
remove() { remove_labelled ingressclasses,customresourcedefinitions; }
