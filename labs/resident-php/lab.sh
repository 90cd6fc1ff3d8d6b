# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # labs/run reads packages, and sets name, mode and out.
packages=(php-cli php-mbstring php-mysql php-illuminate-database mariadb-server nginx-light openssl)

# Go may have modules to download, so Gin is built before the way out is closed.
fetch() {
  [[ $mode == full ]] || return 0
  if ! command -v go >/dev/null; then
    echo "Gin is left out: there is no go on the PATH." >&2
  elif ! (cd gin && go build -buildvcs=false -o gin .) &>"$out/$name-gin-build.log"; then
    echo "Gin is left out: its build failed; see $out/$name-gin-build.log." >&2
  else
    rm "$out/$name-gin-build.log"
  fi
}

prepare() {
  divide_cores $((($(nproc) + 1) / 2)) $(($(nproc) / 2))
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost \
    -keyout key.pem -out cert.pem 2>/dev/null
}

full() {
  local question route
  for question in workers-hello workers-blocking database; do
    report "$name-$question" compare "$question.yaml"
  done
  if [[ -x gin/gin ]]; then
    for route in hello wait pdo; do
      ROUTE=$route report "$name-gin-$route" compare gin.yaml
    done
  fi
  report "$name" compare experiment.yaml
}

check() {
  report "$name-check" compare check.yaml --require errors=0
  jq -e '[.variants[] | select(.per_second > 0 and .figures.failed_share == 0)] | length == 4' \
    "$out/$name-check.json" >/dev/null || fail "not every variant of check.yaml answered; see the report above"
}
