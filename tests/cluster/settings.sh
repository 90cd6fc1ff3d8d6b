# shellcheck shell=bash disable=SC2034
# What the cluster's scripts agree on.

# Later releases refuse by default to run on cgroup v1, which some build machines still have.
kubernetes_version=1.34
kubernetes=${PLIMSOLL_KUBERNETES:-${XDG_CACHE_HOME:-$HOME/.cache}/plimsoll/kubernetes-$kubernetes_version}
kubernetes_programs=(kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl)

# Both are in memory, and seen only inside the namespaces.
state=/run/cluster
logs=/var/log/cluster

node_name=node
node_address=10.88.0.1
pod_network=10.88.0.0/24
test_image=localhost/plimsoll:test
pause_image=localhost/pause:test

has_kubernetes() {
  local program
  for program in "${kubernetes_programs[@]}"; do
    [[ -x $kubernetes/bin/$program ]] || return 1
  done
}
