# Two workloads lack the same Secret, which is one fault.
pods=3
create() {
  local uses='main.envFrom = [{secretRef: {name: "payment-keys"}}]'
  deployment billing '' "$uses" '.spec.replicas = 2'
  deployment refunds '' "$uses"
  service billing
}
ready() { is pods '[.items[].status.containerStatuses[]? | select(.state.waiting.reason == "CreateContainerConfigError")] | length == 3'; }
expect Secret payment-keys 'payment-keys'
