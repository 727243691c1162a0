# Healthy: the probe uses an admin port that is served but not declared.
create() { deployment profile "httpd -p 8081 -h /tmp; $SERVE" 'main.readinessProbe = probe(8081; "/healthz")'; }
ready() { up deployment/profile; }
