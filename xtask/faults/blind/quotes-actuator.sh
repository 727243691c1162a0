# A liveness probe goes to a named management port that nothing listens on.
pods=1
create() {
  deployment quote-engine 'echo "INFO Tomcat started on port 8080 (http)"; '"$SERVE" \
    "$PROBED"' | main.ports += [{name: "management", containerPort: 9404}]
    | main.livenessProbe = probe("management"; "/healthz") + {initialDelaySeconds: 4, failureThreshold: 3}'
}
ready() { restarted 3; }
expect Deployment quote-engine '9404|management'
