# The Secret that should hold the Ingress's certificate does not exist.
create() {
  served frontend
  ingress frontend 80 shop-tls
}
ready() { up deployment/frontend; }
remove() { remove_labelled ingressclasses; }
expect Secret shop-tls 'shop-tls'
