# The readiness probe knocks on port 8081 while the server is on 8080, which also empties the Service.
create() { served profile . 'main.readinessProbe = probe(8081; "/healthz")'; }
ready() { some events '.reason == "Unhealthy" and .count >= 10'; }
expect Deployment profile '8081'
