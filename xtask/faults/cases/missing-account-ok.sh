# Healthy: the ServiceAccount came late, and only the events remember.
create() {
  deployment reporter '' '.serviceAccountName = "report-runner"'
  await refused report-runner
  k create serviceaccount report-runner
}
ready() { up deployment/reporter; }
