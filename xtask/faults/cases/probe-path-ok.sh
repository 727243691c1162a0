# Healthy: its probes failed while it was starting, and now pass.
create() { deployment search "sleep 8; $SERVE" "$PROBED"' | main.startupProbe = probe(8080; "/healthz") + {failureThreshold: 60}'; }
ready() { up deployment/search; }
