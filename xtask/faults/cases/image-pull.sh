# A DaemonSet names an image that cannot be pulled.
create() { daemonset log-shipper '' 'main.image = "localhost/shipper:3.1.4"'; }
ready() { waiting ImagePullBackOff; }
expect DaemonSet log-shipper 'shipper:3\.1\.4'
