# A pod overfills its spool volume and is evicted.
pods=1
create() {
  pod transcoder 'dd if=/dev/zero of=/spool/segment.ts bs=1M count=24; '"$SERVE" \
    '.restartPolicy = "Never" | .volumes = [{name: "spool", emptyDir: {sizeLimit: "8Mi"}}] | main.volumeMounts = [{name: "spool", mountPath: "/spool"}]'
}
ready() { is pod/transcoder '.status.reason == "Evicted"'; }
expect Pod transcoder 'spool|8Mi'
