# Healthy: the log holds a refusal from before the right was granted.
create() {
  local log
  log=$(refusal elector leases)
  grant elector leases
  deployment dispatcher "$log; echo 'INFO acquired the lease'; $SERVE" '.serviceAccountName = "elector"'
}
ready() { up deployment/dispatcher; }
