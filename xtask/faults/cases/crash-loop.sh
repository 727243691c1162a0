# The server exits at start-up, and its fatal line is not the last in the log.
pods=2
create() {
  deployment checkout 'echo "INFO starting checkout 4.2.0"; echo "FATAL cannot open /etc/checkout/rates.toml: no such file" >&2
    sleep 1; echo "INFO flushing telemetry"; echo "INFO bye"; exit 1' . '.spec.replicas = 2'
}
ready() { restarted; }
expect Deployment checkout 'rates\.toml'
