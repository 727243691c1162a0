# A Node CronJob succeeds, and reports zero errors.
pods=3
RUN=$(cat <<'EOF'
echo '> payouts@3.2.0 export'
echo '{"level":30,"msg":"export finished","rows":412,"errors":0,"failed":0}'
EOF
)
create() {
  cronjob payout-export "$RUN" . '.spec.failedJobsHistoryLimit = 3 | .spec.concurrencyPolicy = "Forbid"'
}
ready() { some jobs 'condition("Complete"; "True")'; }
