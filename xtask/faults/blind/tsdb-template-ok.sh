# A volume claim template binds to a volume of its class.
pods=1
create() {
  storage_class Immediate
  volume 2Gi
  service tsdb '.clusterIP = "None"'
  statefulset tsdb '' 'main.volumeMounts = [{name: "wal", mountPath: "/wal"}]' '.spec.volumeClaimTemplates = [{metadata: {name: "wal"},
    spec: {storageClassName: $ns, accessModes: ["ReadWriteOnce"], resources: {requests: {storage: "2Gi"}}}}]'
}
ready() { up statefulset/tsdb; }
remove() { remove_labelled persistentvolumes,storageclasses; }
