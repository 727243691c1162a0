# Healthy: an HTTPRoute has its Service and port.
create() {
  served frontend
  route frontend 80
}
ready() { up deployment/frontend; }
remove() { remove_labelled customresourcedefinitions; }
