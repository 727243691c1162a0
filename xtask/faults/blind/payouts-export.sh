# A Node CronJob fails on every run.
pods=3
RUN=$(cat <<'EOF'
echo '> payouts@3.2.0 export'
echo 'node:internal/modules/cjs/loader:1148'
echo '  throw err;'
echo '  ^'
echo "Error: Cannot find module 'csv-stringify/sync'"
echo '    at Module._resolveFilename (node:internal/modules/cjs/loader:1145:15)'
echo '    at Object.<anonymous> (/app/dist/export.js:4:19)'
echo
echo 'Node.js v20.15.1'
exit 1
EOF
)
create() {
  cronjob payout-export "$RUN" . '.spec.failedJobsHistoryLimit = 3 | .spec.concurrencyPolicy = "Forbid"'
  await some jobs 'condition("Failed"; "True")'
}
ready() { is jobs '[.items[] | select(condition("Failed"; "True"))] | length >= 3'; }
expect CronJob payout-export csv-stringify
