# The controller may read pods but not leases, and exits when it is refused.
create() {
  local log
  grant elector pods
  log=$(refusal elector leases)
  deployment dispatcher "$log; exit 1" '.serviceAccountName = "elector"'
}
ready() { restarted; }
expect ServiceAccount elector 'leases'
