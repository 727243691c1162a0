# Healthy: the Ingress has its Service, its port (by name) and its certificate.
create() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 -subj /CN=shop.example.com \
    -addext subjectAltName=DNS:shop.example.com -keyout "$STATE/key" -out "$STATE/crt"
  k create secret tls shop-tls "--key=$STATE/key" "--cert=$STATE/crt"
  served frontend
  ingress frontend http shop-tls
}
ready() { up deployment/frontend; }
remove() { remove_labelled ingressclasses; }
