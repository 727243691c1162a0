# The migration in an init container fails.
create() {
  statefulset ledger '' '.initContainers = [main | del(.ports) | .name = "migrate"
    | .command[2] = "echo \"ERROR relation ledger_entries already exists\"; exit 3"]'
  service ledger '.clusterIP = "None"'
}
ready() { restarted 2; }
expect StatefulSet ledger 'ledger_entries'
