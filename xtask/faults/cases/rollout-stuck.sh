# Revision 2 waits for a lock for ever, and the rollout has passed its deadline.
pods=2
create() {
  released invoices '[ -z "$MIGRATE" ] || { echo "waiting for the schema lock"; exec sleep 86400; }; '"$SERVE" "$PROBED"
  k patch deployment invoices -p '{"spec": {"progressDeadlineSeconds": 20}}'
  k set env deployment/invoices MIGRATE=true
}
ready() { is deployment/invoices 'condition("Progressing"; "False")' && container '.state.running and (.ready | not)'; }
healed() { up deployment/invoices; }
expect Deployment invoices 'deadline|stall|progress'
