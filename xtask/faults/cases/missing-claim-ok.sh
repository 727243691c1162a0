# Healthy: a StatefulSet's claim comes from its template, so it has another name.
create() {
  storage_class Immediate
  volume 1Gi
  service wiki '.clusterIP = "None"'
  statefulset wiki '' 'main.volumeMounts = [{name: "uploads", mountPath: "/data"}]' '.spec.volumeClaimTemplates = [{
    metadata: {name: "uploads"}, spec: {storageClassName: $ns, accessModes: ["ReadWriteOnce"], resources: {requests: {storage: "1Gi"}}}}]'
}
ready() { up statefulset/wiki; }
remove() { remove_labelled storageclasses,persistentvolumes; }
