# The Ingress leads to a Service that does not exist.
pods=0
create() { ingress frontend-v2 80; }
ready() { is ingress/shop .spec; }
remove() { remove_labelled ingressclasses; }
expect Service frontend-v2 'frontend-v2'
