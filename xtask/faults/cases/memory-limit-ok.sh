# Healthy: it lives within a small memory limit.
create() { deployment thumbnailer '' 'main.resources.limits.memory = "32Mi"'; }
ready() { up deployment/thumbnailer; }
