# The claim that the pod mounts does not exist.
create() { deployment wiki '' 'claim("uploads")'; }
ready() { unschedulable; }
expect PersistentVolumeClaim uploads 'uploads'
