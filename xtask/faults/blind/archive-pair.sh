# Two faults: a Python Job has used up its retries, and a Deployment's claim does not exist.
pods=3
RUN=$(cat <<'EOF'
echo 'INFO:backfill:reading manifest'
echo 'Traceback (most recent call last):'
echo '  File "/app/backfill.py", line 58, in <module>'
echo '    owner = row["custodian_id"]'
echo "KeyError: 'custodian_id'"
exit 1
EOF
)
create() {
  job backfill-owners "$RUN" . '.spec.backoffLimit = 1'
  deployment doc-viewer '' 'claim("scanned-documents")'
}
ready() { is job/backfill-owners 'condition("Failed"; "True")' && unschedulable && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect Job backfill-owners custodian_id
expect PersistentVolumeClaim scanned-documents scanned-documents
