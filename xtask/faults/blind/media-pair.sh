# Two faults: a Bucket resource is not ready, and an Ingress's TLS Secret does not exist.
pods=1
create() {
  definition "$NS.example.com" v1beta1 buckets Bucket
  await object "$NS.example.com/v1beta1" Bucket cold-originals '.spec.region = "eu-west-1" | .status.conditions = ([{type: "Synced", status: "True", reason: "ReconcileSuccess"},
    {type: "Ready", status: "False", reason: "CreateFailed", message: "BucketAlreadyExists: the requested name is not available"}]
    | map(.lastTransitionTime = (now - 2400 | todate)))'
  cluster_object networking.k8s.io/v1 IngressClass "$NS" '.spec.controller = "example.com/ingress"'
  served press-kit
  k create ingress press "--class=$NS" '--rule=press.example.com/*=press-kit:80,tls=press-wildcard-2027'
}
ready() { up deployment/press-kit && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
remove() { remove_labelled ingressclasses,customresourcedefinitions; }
expect Bucket cold-originals 'BucketAlreadyExists|name is not available'
expect Secret press-wildcard-2027 press-wildcard-2027
