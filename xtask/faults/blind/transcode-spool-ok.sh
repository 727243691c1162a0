# A pod stays inside its spool volume's limit.
pods=1
create() {
  pod transcoder 'dd if=/dev/zero of=/spool/segment.ts bs=1M count=24; '"$SERVE" \
    '.restartPolicy = "Never" | .volumes = [{name: "spool", emptyDir: {sizeLimit: "128Mi"}}] | main.volumeMounts = [{name: "spool", mountPath: "/spool"}]'
}
ready() { is pod/transcoder 'condition("Ready"; "True")'; }
