# A Python Job has completed, and a Deployment's claim is bound.
pods=3
RUN=$(cat <<'EOF'
echo 'INFO:backfill:reading manifest'
echo 'INFO:backfill:done, 8812 rows, 0 errors'
EOF
)
create() {
  storage_class Immediate
  volume 1Gi
  volume_claim scanned-documents "$NS"
  job backfill-owners "$RUN" . '.spec.backoffLimit = 1'
  deployment doc-viewer '' 'claim("scanned-documents")'
}
ready() { is job/backfill-owners 'condition("Complete"; "True")' && up deployment/doc-viewer; }
remove() { remove_labelled persistentvolumes,storageclasses; }
