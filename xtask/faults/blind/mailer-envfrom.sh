# Two Deployments take envFrom a Secret that exists only under another name.
pods=2
create() {
  local name
  k create configmap mailer-settings --from-literal=SMTP_PORT=587
  k create secret generic smtp-relay-creds --from-literal=SMTP_PASSWORD=test-only
  for name in mailer digest-sender; do
    deployment "$name" '' 'main.envFrom = [{configMapRef: {name: "mailer-settings"}},
      {secretRef: {name: "local-overrides", optional: true}}, {secretRef: {name: "smtp-relay-credentials"}}]'
  done
}
ready() { waiting CreateContainerConfigError && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect Secret smtp-relay-credentials smtp-relay-credentials
