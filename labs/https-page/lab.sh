# shellcheck shell=bash disable=SC2034,SC2154 # labs/run reads `packages`, and sets `name` and `out`.
packages=(nginx-light openssl)

prepare() {
  ./make-site site
  openssl req -x509 -newkey rsa:2048 -noenc -days 1 -keyout key.pem -out cert.pem \
    -subj /CN=127.0.0.1 2>openssl.log || fail "no certificate: $(tail -1 openssl.log)"
  # nginx gets the first core and the generator the last, so that a full core names its owner.
  divide_cores 1 1
}

full() {
  report "$name-settings" compare settings.yaml
  with_nginx report "$name-log" run page.jmx --users 8 --duration 3s --access-log access.log
  watch_jmeter 15
  report "$name" compare experiment.yaml
}

quick() { report "$name-quick" compare experiment.yaml; }

check() {
  local tiny=(--rate 20 --trial 1s --warmup 0s --repeats 1 --cooldown 0s --require errors=0)

  report "$name-check-settings" compare settings.yaml "${tiny[@]}"
  expect settings "every variant loads the page" 'all(.variants[]; .figures.failed_share == 0)'
  expect settings "HTTP/2 is spoken" 'differs("http2"; "protocol")'
  expect settings "gzip is used" 'differs("gzip"; "encoding")'
  expect settings "sessions are resumed only where asked" \
    'differs("new-full"; "handshakes") and variant("new-resumed").figures.handshakes_per_request < 0.1'

  with_nginx report "$name-check-log" run page.jmx --users 2 --requests 10 --access-log access.log
  expect log "the log agrees" 'all(.verdict.findings[]; .id != "log-mismatch")'
  (($(wc -l <access.log) == 80)) || fail "ten pages did not leave 80 lines in the access log"

  report "$name-check" compare experiment.yaml "${tiny[@]}"
  expect "" "connections and gzip are named" 'differs("jmx"; "connections") and differs("jmx"; "encoding")'
}

# watch_jmeter SECONDS: lets JMeter itself run page.jmx for that long, and judges its run.
watch_jmeter() {
  if ! command -v jmeter >/dev/null; then
    echo "JMeter's own run is left out, because there is no jmeter on the PATH."
    return
  fi
  # Port 0 turns off the UDP port on which JMeter would take commands.
  with_nginx report "$name-jmeter" watch --target 8443 --access-log access.log -- \
    jmeter --nongui --testfile page.jmx -Jseconds="$1" -Jjmeterengine.nongui.port=0
}

# with_nginx COMMAND…: for the commands that, unlike an experiment, do not start their server.
with_nginx() {
  ./serve &
  local server=$!
  until [[ $(ss -Hlt sport = 8443) ]]; do
    kill -0 "$server" 2>/dev/null || fail "nginx did not start; see its words above"
    sleep 0.05
  done
  "$@"
  kill "$server"
  wait "$server"
}

# expect PART CLAIM FILTER: fails unless the jq filter holds for that part's result.
expect() {
  jq --exit-status -L . "include \"results\"; $3" "$out/$name-check${1:+-$1}.json" >/dev/null ||
    fail "$name's check does not find that $2"
}
