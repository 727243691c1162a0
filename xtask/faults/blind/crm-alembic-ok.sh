# Two init containers finish, one of them with a warning.
pods=1
# extra NAME SCRIPT: a further container.
extra() { jq -nc --arg name "$1" --arg script "$2" --arg image "$IMAGE" '{$name, $image, command: ["sh", "-c", $script]}'; }
MIGRATE=$(cat <<'EOF'
echo 'INFO  [alembic.runtime.migration] Context impl PostgresqlImpl.'
echo 'SAWarning: relation "import_errors" already exists, skipping'
echo 'INFO  [alembic.runtime.migration] Running upgrade 51aa07 -> 9f3c1ab27de4'
EOF
)
create() { deployment crm-api '' "$PROBED | .initContainers = [$(extra render-config 'echo wrote settings.toml'), $(extra db-upgrade "$MIGRATE")]"; }
ready() { up deployment/crm-api; }
