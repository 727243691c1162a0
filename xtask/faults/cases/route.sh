# An HTTPRoute leads to a Service that does not exist.
pods=0
create() { route frontend-canary 80; }
ready() { is httproute/shop .spec; }
remove() { remove_labelled customresourcedefinitions; }
expect Service frontend-canary 'frontend-canary'
