# Healthy: an operator reports that its resource is ready.
pods=0
create() { database True Available 'the last backup had no errors'; }
ready() { is "databases.$NS.example.com/orders" 'condition("Ready"; "True")'; }
remove() { remove_labelled customresourcedefinitions; }
