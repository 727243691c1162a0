# Healthy: the quota is used up, and nothing more is wanted.
create() {
  quota 1
  deployment workers
}
ready() { up deployment/workers; }
