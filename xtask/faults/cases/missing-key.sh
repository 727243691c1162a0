# The Secret exists, but its key has another name.
create() {
  k create secret generic smtp --from-literal=password=test
  deployment mailer '' 'main.env = [{name: "PASSWORD", valueFrom: {secretKeyRef: {name: "smtp", key: "relay-password"}}}]'
}
ready() { waiting CreateContainerConfigError; }
expect Secret smtp 'relay-password'
