# Healthy: the pods serve the target port without declaring any.
create() { served ratings . 'del(main.ports)'; }
ready() { up deployment/ratings; }
