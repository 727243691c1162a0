# A liveness probe goes to a named management port, which is served.
pods=1
create() {
  deployment quote-engine 'echo ok >/tmp/healthz; httpd -p 9404 -h /tmp; echo "INFO Tomcat started on port 8080 (http)"; '"$SERVE" \
    "$PROBED"' | main.ports += [{name: "management", containerPort: 9404}]
    | main.livenessProbe = probe("management"; "/healthz") + {initialDelaySeconds: 4, failureThreshold: 3}'
}
ready() { up deployment/quote-engine && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
