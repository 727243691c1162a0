# The node selector names a label that no node has.
create() { deployment indexer '' '.nodeSelector = {disktype: "nvme"}'; }
ready() { unschedulable; }
expect Deployment indexer 'disktype'
