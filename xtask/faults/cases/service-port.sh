# The Service sends traffic to port 3000, and the pods serve 8080.
create() { served ratings '.ports[0].targetPort = 3000' "$PROBED"; }
ready() { up deployment/ratings; }
expect Service ratings '3000'
