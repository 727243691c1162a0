# The liveness probe asks for a path that the server does not have, so the kubelet keeps killing it.
create() { deployment search '' 'main.livenessProbe = probe(8080; "/livez") + {initialDelaySeconds: 2, failureThreshold: 2}'; }
ready() { restarted 2 && event 'Liveness probe failed.*404'; }
expect Deployment search '/livez|404'
