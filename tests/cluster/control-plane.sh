# shellcheck shell=bash
# etcd, the API server, the controller manager and the scheduler.

# One certificate serves both the API server and kubelet, and one administrator's token serves every client.
make_credentials() {
  local token
  token=$(openssl rand -hex 24)
  echo "$token,admin,admin,system:masters" >"${state:?}/tokens.csv"
  openssl ecparam -name prime256v1 -genkey -noout -out "$state/accounts.key"
  openssl ecparam -name prime256v1 -genkey -noout -out "$state/tls.key"
  openssl req -x509 -days 2 -key "$state/tls.key" -out "$state/tls.crt" -subj /CN=cluster \
    -addext "subjectAltName=IP:127.0.0.1,IP:${node_address:?}"
  cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $state/tls.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
YAML
}

start_api_server() {
  start etcd --data-dir "$state/etcd" \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --bind-address 127.0.0.1 --advertise-address "$node_address" --service-cluster-ip-range 10.89.0.0/24 \
    --tls-cert-file "$state/tls.crt" --tls-private-key-file "$state/tls.key" \
    --token-auth-file "$state/tokens.csv" --authorization-mode RBAC \
    --service-account-issuer https://cluster.invalid \
    --service-account-key-file "$state/accounts.key" --service-account-signing-key-file "$state/accounts.key" \
    --kubelet-preferred-address-types InternalIP
}

start_controllers() {
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --root-ca-file "$state/tls.crt" --service-account-private-key-file "$state/accounts.key" \
    --flex-volume-plugin-dir "$state/volume-plugins"
  start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}
