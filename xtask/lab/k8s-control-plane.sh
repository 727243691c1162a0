# shellcheck shell=bash
# Part of k8s.sh: etcd, the API server, the controller manager and the scheduler.

# add_user FILE USER GROUP: FILE.token and a self-contained FILE.kubeconfig.
add_user() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$2,$2,\"$3\"" >>tokens.csv
  printf %s "$token" >"$1.token"
  cat >"$1.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: lab
clusters:
  - name: lab
    cluster:
      server: https://127.0.0.1:6443
      certificate-authority-data: $(base64 -w0 ca.crt)
users:
  - name: lab
    user:
      token: "$token"
contexts:
  - name: lab
    context:
      cluster: lab
      user: lab
END
}

write_credentials() {
  new_ca
  issue server /CN=lab subjectAltName=IP:127.0.0.1,IP:10.88.0.1,IP:10.96.0.1,DNS:localhost,DNS:kubernetes.default.svc
  issue kubelet-client /O=system:masters/CN=apiserver extendedKeyUsage=clientAuth
  openssl ecparam -name prime256v1 -genkey -noout -out sa.key
  add_user admin admin system:masters
  add_user agent agent agents # no rights until a test binds some
  add_user node system:node:lab-node system:nodes
}

start_control_plane() {
  # The default rate limits would throttle tests that run side by side.
  local client=(--kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=500 --kube-api-burst=1000)
  write_credentials
  cat >audit.yaml <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, users: [agent]}
  - {level: None}
END
  spawn etcd "${IN_NETWORK[@]}" etcd --data-dir etcd --unsafe-no-fsync \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380 --initial-advertise-peer-urls http://127.0.0.1:2380 \
    --initial-cluster default=http://127.0.0.1:2380
  # 0.0.0.0 means the namespace's addresses only.
  spawn apiserver "${IN_NETWORK[@]}" kube-apiserver --advertise-address=10.88.0.1 --bind-address=0.0.0.0 \
    --secure-port=6443 --etcd-servers=http://127.0.0.1:2379 --service-cluster-ip-range=10.96.0.0/16 \
    --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt \
    --token-auth-file=tokens.csv --authorization-mode=Node,RBAC \
    --service-account-issuer=https://127.0.0.1:6443 \
    --service-account-key-file=sa.key --service-account-signing-key-file=sa.key \
    --kubelet-client-certificate=kubelet-client.crt --kubelet-client-key=kubelet-client.key \
    --kubelet-certificate-authority=ca.crt --kubelet-preferred-address-types=InternalIP \
    --audit-policy-file=audit.yaml --audit-log-path=audit.log
  await 180 "the API server" "${CLEAN[@]}" curl -fsSm 5 --cacert ca.crt https://127.0.0.1:6443/readyz
  spawn controller-manager "${IN_NETWORK[@]}" kube-controller-manager "${client[@]}" \
    --service-account-private-key-file=sa.key --root-ca-file=ca.crt --flex-volume-plugin-dir="$RUN/flex"
  spawn scheduler "${IN_NETWORK[@]}" kube-scheduler "${client[@]}"
}
