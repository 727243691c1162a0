# Healthy: a CronJob is suspended, and has never run.
pods=0
create() { cronjob dump 'echo "dumped 14 tables"' . '.spec.suspend = true'; }
ready() { is cronjob/dump .spec.suspend; }
