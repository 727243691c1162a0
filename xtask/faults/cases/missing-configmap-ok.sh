# Healthy: the ConfigMaps, Secret and key that do not exist are all optional.
create() {
  k create configmap flags --from-literal=theme=dark
  deployment gateway '' 'mount({configMap: {name: "routing-table", optional: true}})
    | main.envFrom = [{secretRef: {name: "overrides", optional: true}}, {configMapRef: {name: "tuning", optional: true}}]
    | main.env = [{name: "BETA", valueFrom: {configMapKeyRef: {name: "flags", key: "beta", optional: true}}}]'
}
ready() { up deployment/gateway; }
