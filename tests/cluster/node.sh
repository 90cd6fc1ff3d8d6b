# shellcheck shell=bash
# The one node: containerd, its images, the pods' network and kubelet.

start_containerd() {
  mkdir "${state:?}/cni"
  cat >"$state/cni/pods.conflist" <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods",
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "${pod_network:?}", "gateway": "${node_address:?}"}]]}
}]}
JSON
  cat >"$state/containerd.toml" <<TOML
version = 2
# It would make a folder in /opt.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${pause_image:?}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
# It would load a profile into the machine's kernel.
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$state/cni" }
TOML
  start containerd --config "$state/containerd.toml"
}

# import_images BINARY
import_images() {
  local packaging=${here:?}/../../packaging image
  # shellcheck source=packaging/archive.sh
  source "$packaging/archive.sh"
  # Debian's catatonit is static, and with -P it only holds a pod's namespaces open.
  install -D "$(command -v catatonit)" "$state/pause/pause"
  TMPDIR=$state archive_image "$state/pause" "$state/pause.tar" "$pause_image" --config.entrypoint /pause --config.cmd -P
  TMPDIR=$state "$packaging/image" "$1" "$state/plimsoll.tar" "${test_image:?}" >/dev/null
  await containerd ctr version
  for image in "$state"/{pause,plimsoll}.tar; do
    ctr --namespace k8s.io images import "$image" >/dev/null
    rm "$image"
  done
}

start_kubelet() {
  cat >"$state/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
tlsCertFile: $state/tls.crt
tlsPrivateKeyFile: $state/tls.key
# Nothing outside the network namespace can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: $state/volume-plugins
YAML
  start kubelet --config "$state/kubelet.yaml" --kubeconfig "$KUBECONFIG" \
    --hostname-override "${node_name:?}" --node-ip "$node_address"
}

node_takes_pods() {
  kubectl get node "$node_name" --output json |
    jq --exit-status '.spec.taints == null and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}
