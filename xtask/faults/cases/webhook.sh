# A webhook left by an uninstalled policy engine refuses every new pod.
create() {
  dead_webhook Fail
  await refuses_pods 'failed calling webhook'
  deployment notifier
  deployment auditor
}
ready() { is replicasets '[.items[] | select(condition("ReplicaFailure"; "True"))] | length == 2'; }
remove() { remove_labelled validatingwebhookconfigurations; }
expect ValidatingWebhookConfiguration "$NS.policy.example.com" 'gatekeeper' -
