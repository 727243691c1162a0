# A volume claim template names a storage class that does not exist.
pods=1
create() {
  service tsdb '.clusterIP = "None"'
  statefulset tsdb '' 'main.volumeMounts = [{name: "wal", mountPath: "/wal"}]' '.spec.volumeClaimTemplates = [{metadata: {name: "wal"},
    spec: {storageClassName: "\($ns)-gp3", accessModes: ["ReadWriteOnce"], resources: {requests: {storage: "2Gi"}}}}]'
}
ready() { unschedulable && is pods '.items | length > 0 and all(.metadata.creationTimestamp | age > 50)'; }
expect StorageClass "$NS-gp3" "$NS-gp3" -
