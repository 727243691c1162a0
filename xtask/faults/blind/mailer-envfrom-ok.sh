# Two Deployments take envFrom a Secret, and from an optional one that is absent.
pods=2
create() {
  local name
  k create configmap mailer-settings --from-literal=SMTP_PORT=587
  k create secret generic smtp-relay-credentials --from-literal=SMTP_PASSWORD=test-only
  for name in mailer digest-sender; do
    deployment "$name" '' 'main.envFrom = [{configMapRef: {name: "mailer-settings"}},
      {secretRef: {name: "local-overrides", optional: true}}, {secretRef: {name: "smtp-relay-credentials"}}]'
  done
}
ready() { up deployment/mailer && up deployment/digest-sender; }
