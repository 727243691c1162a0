# A Service selects the green slot, and blue rests at zero.
pods=2
create() {
  deployment storefront-green '' "$PROBED" '.spec.replicas = 2 | .spec.template.metadata.labels += {"app.kubernetes.io/name": "storefront", slot: "green"}'
  deployment storefront-blue '' "$PROBED" '.spec.replicas = 0 | .spec.template.metadata.labels += {"app.kubernetes.io/name": "storefront", slot: "blue"}'
  service storefront '.selector = {"app.kubernetes.io/name": "storefront", slot: "green"}'
}
ready() { up deployment/storefront-green; }
