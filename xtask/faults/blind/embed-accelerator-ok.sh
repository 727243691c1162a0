# A Job asks for zero GPUs, as its chart does by default, and completes.
pods=1
create() { job embed-catalogue 'echo "embedded 1200 items"' 'main.resources = {requests: {cpu: "10m"}, limits: {"nvidia.com/gpu": "0"}}'; }
ready() { is job/embed-catalogue 'condition("Complete"; "True")'; }
