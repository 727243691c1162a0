# A Job has used up its retries.
create() { job backfill 'echo "ERROR column customer_tier does not exist"; exit 2' . '.spec.backoffLimit = 1'; }
ready() { is job/backfill 'condition("Failed"; "True")'; }
expect Job backfill 'customer_tier'
