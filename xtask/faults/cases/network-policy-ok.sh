# Healthy: one policy denies all ingress, and another allows the served port.
create() {
  served inventory
  deny_ingress
  object networking.k8s.io/v1 NetworkPolicy allow-inventory \
    '.spec = {podSelector: {matchLabels: {app: "inventory"}}, ingress: [{from: [{namespaceSelector: {}}], ports: [{port: 8080}]}]}'
}
ready() { up deployment/inventory; }
