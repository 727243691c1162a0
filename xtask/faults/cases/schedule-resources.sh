# The pod asks for 500 cores where 500m was meant.
create() { deployment ranker '' 'main.resources.requests.cpu = "500"'; }
ready() { unschedulable; }
expect Deployment ranker 'cpu'
