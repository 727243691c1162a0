# A Service still selects the blue slot, after only green was kept.
pods=2
create() {
  deployment storefront-green '' "$PROBED" '.spec.replicas = 2 | .spec.template.metadata.labels += {"app.kubernetes.io/name": "storefront", slot: "green"}'
  service storefront '.selector = {"app.kubernetes.io/name": "storefront", slot: "blue"}'
}
ready() { up deployment/storefront-green && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect Service storefront 'slot|blue'
