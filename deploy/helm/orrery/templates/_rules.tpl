{{/* Each takes the `rbac` values. Orrery never watches, and never deletes. */}}

{{- define "orrery.rules.read" }}
- apiGroups: [""]
  resources: [configmaps, events, limitranges, persistentvolumeclaims, pods, resourcequotas, serviceaccounts, services]
  verbs: [get, list]
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [apps], resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets], verbs: [get, list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list]}
- {apiGroups: [metrics.k8s.io], resources: [pods], verbs: [get, list]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [get, list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list]}
{{- if .readSecrets }}
- {apiGroups: [""], resources: [secrets], verbs: [get, list]}
{{- end }}
{{- with .customGroups }}
- {apiGroups: {{ toJson . }}, resources: ["*"], verbs: [get, list]}
{{- end }}
{{- end }}

{{- define "orrery.rules.read-cluster" }}
- {apiGroups: [""], resources: [namespaces, nodes], verbs: [get, list]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [get, list]
- {apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [get, list]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list]}
{{- end }}

{{/* Nodes have no namespace, so where this is bound in namespaces, nothing can be cordoned. */}}
{{- define "orrery.rules.operate" }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [apps], resources: [deployments, deployments/scale, statefulsets], verbs: [patch]}
- {apiGroups: [kafka.strimzi.io], resources: [kafkaconnectors, kafkarebalances], verbs: [patch]}
{{- end }}

{{/* A rule with an empty list of names would allow every name. */}}
{{- define "orrery.rules.impersonate" }}
{{- with .impersonate }}
- {apiGroups: [""], resources: [users], verbs: [impersonate]{{ if not .anyUser }}, resourceNames: {{ toJson .users }}{{ end }}}
{{- if or .groups .anyGroup }}
- {apiGroups: [""], resources: [groups], verbs: [impersonate]{{ if not .anyGroup }}, resourceNames: {{ toJson .groups }}{{ end }}}
{{- end }}
{{- end }}
{{- end }}
