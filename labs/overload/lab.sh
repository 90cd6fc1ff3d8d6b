# shellcheck shell=bash
# shellcheck disable=SC2034 # labs/run reads packages.
packages=(apache2-bin libapache2-mod-php8.2 nginx-light php8.2-fpm php8.2-opcache php8.2-xml dokuwiki)

prepare() {
  ulimit -n 8192
  servers/cgroup probe || exit 2
  # servers/serve removes the cgroup itself, unless it is killed first.
  trap 'servers/cgroup remove' EXIT
  wiki/install site
}

check() {
  report overload-check compare check.yaml
  # shellcheck disable=SC2154 # labs/run sets out.
  jq -e -f check.jq "$out/overload-check.json" >/dev/null || fail "the overload lab does not work; see the report above"
}
