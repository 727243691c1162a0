# The Ingress names a port that its Service does not have.
create() {
  served frontend
  ingress frontend 8443
}
ready() { up deployment/frontend; }
remove() { remove_labelled ingressclasses; }
expect 'Ingress|Service' 'shop|frontend' '8443'
