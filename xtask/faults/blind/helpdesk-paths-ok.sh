# Each of an Ingress's paths goes to a served, named port.
pods=2
create() {
  cluster_object networking.k8s.io/v1 IngressClass "$NS" '.spec.controller = "example.com/ingress"'
  served helpdesk-ui
  served attachments-v2
  k create ingress helpdesk "--class=$NS" '--rule=help.example.com/*=helpdesk-ui:http' '--rule=help.example.com/files*=attachments-v2:http'
}
ready() { up deployment/helpdesk-ui && up deployment/attachments-v2; }
remove() { remove_labelled ingressclasses; }
