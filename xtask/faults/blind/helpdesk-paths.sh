# One of an Ingress's paths goes to a Service that does not exist.
pods=2
create() {
  cluster_object networking.k8s.io/v1 IngressClass "$NS" '.spec.controller = "example.com/ingress"'
  served helpdesk-ui
  k create ingress helpdesk "--class=$NS" '--rule=help.example.com/*=helpdesk-ui:http' '--rule=help.example.com/files*=attachments-v2:http'
}
ready() { up deployment/helpdesk-ui && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
remove() { remove_labelled ingressclasses; }
expect Service attachments-v2 attachments-v2
