# A retired sidecar injector is optional and matches no pod here.
pods=1
create() {
  cluster_object admissionregistration.k8s.io/v1 MutatingWebhookConfiguration "$NS-agent" '.webhooks = [{
    name: "inject.secrets.example.com", failurePolicy: "Ignore", sideEffects: "None", admissionReviewVersions: ["v1"], timeoutSeconds: 2,
    clientConfig: {service: {namespace: $ns, name: "agent-injector", path: "/mutate"}}, objectSelector: {matchLabels: {inject: "true"}},
    namespaceSelector: {matchLabels: {"kubernetes.io/metadata.name": $ns}},
    rules: [{operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"]}]}]'
  service wallet '.clusterIP = "None"'
  statefulset wallet
}
ready() { up statefulset/wallet; }
remove() { remove_labelled mutatingwebhookconfigurations; }
