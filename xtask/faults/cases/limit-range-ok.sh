# Healthy: the container's memory limit is exactly the namespace's maximum.
create() {
  limit_range
  deployment renderer '' 'main.resources.limits.memory = "128Mi"'
}
ready() { up deployment/renderer; }
