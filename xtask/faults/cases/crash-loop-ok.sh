# Healthy: the log is full of the word "error".
create() {
  deployment checkout 'echo "ERROR card declined for order 1182"; echo "INFO error_rate=0.001 fatal_errors=0"; '"$SERVE"
}
ready() { up deployment/checkout; }
