# Healthy: the key exists, and its value is empty.
create() {
  k create secret generic smtp --from-literal=relay-password=
  deployment mailer '' 'main.env = [{name: "PASSWORD", valueFrom: {secretKeyRef: {name: "smtp", key: "relay-password"}}}]'
}
ready() { up deployment/mailer; }
