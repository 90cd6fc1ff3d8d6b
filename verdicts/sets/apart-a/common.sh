# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the servers set and read the variables.
# What the cases of several runtimes use.

# start_partner [OPTION...]: another team's service, on port 9100.
start_partner() {
    needs "$built/partner"
    serve "$built/partner" -listen "$host:9100" "$@"
    await_listener :9100 0
}

# nginx in front of an application on port 9001, with connections that are kept alive.
start_nginx_in_front() {
    http="upstream app { server $host:9001; keepalive 128; keepalive_requests 1000000; }"
    server="location / { proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection '';
        proxy_set_header Host \$http_host; }"
    start_nginx
}
