# A mounted ConfigMap does not exist.
create() { deployment gateway '' 'mount({configMap: {name: "routing-table"}})'; }
ready() { event 'FailedMount.*routing-table'; }
expect ConfigMap routing-table 'routing-table'
