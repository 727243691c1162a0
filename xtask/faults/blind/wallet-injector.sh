# A dead sidecar injector refuses a StatefulSet's pods.
pods=1
create() {
  cluster_object admissionregistration.k8s.io/v1 MutatingWebhookConfiguration "$NS-agent" '.webhooks = [{
    name: "inject.secrets.example.com", failurePolicy: "Fail", sideEffects: "None", admissionReviewVersions: ["v1"], timeoutSeconds: 2,
    clientConfig: {service: {namespace: $ns, name: "agent-injector", path: "/mutate"}},
    namespaceSelector: {matchLabels: {"kubernetes.io/metadata.name": $ns}},
    rules: [{operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"]}]}]'
  await refuses_pods 'failed calling webhook'
  service wallet '.clusterIP = "None"'
  statefulset wallet
}
ready() { refused webhook && is statefulset/wallet '.metadata.creationTimestamp | age > 45'; }
remove() { remove_labelled mutatingwebhookconfigurations; }
expect MutatingWebhookConfiguration "$NS-agent" 'agent-injector|inject\.secrets\.example\.com' -
