# An operator reports that its resource is not ready.
pods=0
create() { database False ProvisionFailed 'instance class db.r9.huge is not offered in this region'; }
ready() { is "databases.$NS.example.com/orders" 'condition("Ready"; "False")'; }
remove() { remove_labelled customresourcedefinitions; }
expect Database orders 'db\.r9\.huge'
