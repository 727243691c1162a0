# Healthy: Services that need no pods, one an alias and one with endpoints written by hand.
pods=0
create() {
  service alias '{type: "ExternalName", externalName: "db.example.com"}'
  service mainframe 'del(.selector)'
  object discovery.k8s.io/v1 EndpointSlice mainframe '.metadata.labels["kubernetes.io/service-name"] = $name
    | . + {addressType: "IPv4", ports: [{name: "http", port: 8080}], endpoints: [{addresses: ["192.0.2.7"], conditions: {ready: true}}]}'
}
ready() { is endpointslice/mainframe .endpoints; }
