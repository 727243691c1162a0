# Healthy: the Secret came late, and the pod has since started.
create() {
  deployment billing '' 'main.envFrom = [{secretRef: {name: "payment-keys"}}]'
  await waiting CreateContainerConfigError
  k create secret generic payment-keys --from-literal=API_KEY=test
}
ready() { up deployment/billing; }
