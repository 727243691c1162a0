# A Job asks for a GPU that no node has.
pods=1
create() { job embed-catalogue 'echo "embedded 1200 items"' 'main.resources = {requests: {cpu: "10m"}, limits: {"nvidia.com/gpu": "1"}}'; }
ready() { unschedulable && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect Job embed-catalogue 'nvidia\.com/gpu'
