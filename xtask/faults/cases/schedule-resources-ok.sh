# Healthy: the limit is more than any node has, but the request fits.
create() { deployment ranker '' 'main.resources = {requests: {memory: "8Mi"}, limits: {memory: "900Gi"}}'; }
ready() { up deployment/ranker; }
