# The Service's target is a port name that no container has.
create() { served ratings '.ports[0].targetPort = "web-ui"'; }
ready() { up deployment/ratings; }
expect Service ratings 'web-ui'
