# The second of two init containers fails its migration.
pods=1
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
MIGRATE=$(cat <<'EOF'
echo 'INFO  [alembic.runtime.migration] Context impl PostgresqlImpl.'
echo 'Traceback (most recent call last):'
echo '  File "/usr/local/lib/python3.12/site-packages/alembic/script/base.py", line 249, in _catch_revision_errors'
echo '    raise util.CommandError(resolution) from re'
echo "alembic.util.exc.CommandError: Can't locate revision identified by '9f3c1ab27de4'"
exit 1
EOF
)
create() { deployment crm-api '' "$PROBED | .initContainers = [$(extra render-config 'echo wrote settings.toml'), $(extra db-upgrade "$MIGRATE")]"; }
ready() { restarted 3; }
expect Deployment crm-api 9f3c1ab27de4
