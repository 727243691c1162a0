# The ServiceAccount does not exist, so no pod is made.
create() { deployment reporter '' '.serviceAccountName = "report-runner"'; }
ready() { refused report-runner; }
expect ServiceAccount report-runner 'report-runner'
