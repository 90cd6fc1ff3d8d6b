# shellcheck shell=bash disable=SC2154,SC2034 # `stage` and the cases set and read the variables.
# Starts each server with a config of its own. The one that takes the load listens on port 8080.

serve() { "${server_prefix[@]}" taskset -c "$server_cores" "$@" & }

# Waits without connecting, so that a server sees only the load.
await_listener() {
    local _
    for _ in {1..400}; do
        [[ $("${server_prefix[@]}" ss -Hlnxt) != *"$1 "* ]] || { sleep "${2:-0.1}" && return; }
        sleep 0.025
    done
    echo "nothing listens on $1" >&2
    return 1
}

# Takes directives from $main, $events, $http, $listen and $server, and $workers.
start_nginx() {
    needs nginx
    local logging='access_log off;'
    [[ ${http:-} != *access_log* ]] || logging=''
    cat >"$dir/nginx.conf" <<END
daemon off; pid $dir/nginx.pid; user nobody nogroup; worker_processes ${workers:-1}; ${main:-}
events { ${events:-worker_connections 4096;} }
http {
    client_body_temp_path $dir/t; proxy_temp_path $dir/t; fastcgi_temp_path $dir/t;
    uwsgi_temp_path $dir/t; scgi_temp_path $dir/t;
    $logging keepalive_requests 1000000; ${http:-}
    server {
        listen $host:8080 ${listen:-}; root $dir/site; ${server:-}
        location = /gzip { alias $dir/site/text; gzip on; gzip_types *; gzip_comp_level 4; }
        location ~ \.php$ {
            fastcgi_pass unix:$dir/fpm.sock;
            fastcgi_param SCRIPT_FILENAME \$document_root\$fastcgi_script_name;
            fastcgi_param REQUEST_METHOD \$request_method;
            fastcgi_param QUERY_STRING \$query_string;
        }
    }
}
END
    serve nginx -e "$dir/nginx-error.log" -c "$dir/nginx.conf"
    nginx_pid=$!
    await_listener :8080
}

# start_fpm CHILDREN [DIRECTIVE]: no php.ini is read, so extensions are named in the array $php_options.
start_fpm() {
    local fpm=(/usr/sbin/php-fpm*)
    needs "${fpm[0]}"
    cat >"$dir/fpm.conf" <<END
error_log = $dir/fpm-error.log
[www]
user = nobody
group = nogroup
listen = $dir/fpm.sock
listen.mode = 0666
pm = static
pm.max_children = $1
env[SCRATCH] = $dir
${2:-}
END
    serve "${fpm[0]}" --nodaemonize --no-php-ini "${php_options[@]}" --fpm-config "$dir/fpm.conf"
    fpm_pid=$!
    await_listener fpm.sock
}

# nginx in front of PHP-FPM: start_php CHILDREN [DIRECTIVE]
start_php() { start_fpm "$@" && start_nginx; }

# start_apache WORKERS: prefork, handing PHP to PHP-FPM.
start_apache() {
    needs apache2
    {
        for module in mpm_prefork authz_core proxy proxy_fcgi; do
            echo "LoadModule ${module}_module /usr/lib/apache2/modules/mod_$module.so"
        done
        printf "%s $1\n" StartServers MinSpareServers MaxSpareServers MaxRequestWorkers
        cat <<END
ServerName localhost
Listen $host:8080
User nobody
Group nogroup
PidFile $dir/apache.pid
ErrorLog $dir/apache-error.log
CustomLog $dir/access.log "%h %l %u %t \"%r\" %>s %b"
DocumentRoot $dir/site
MaxKeepAliveRequests 0
<FilesMatch \.php$>
SetHandler "proxy:unix:$dir/fpm.sock|fcgi://localhost"
</FilesMatch>
END
    } >"$dir/apache.conf"
    serve apache2 -d "$dir" -f "$dir/apache.conf" -DFOREGROUND
    await_listener :8080 0.2
}

# start_varnish PORT VCL
start_varnish() {
    needs varnishd
    echo "vcl 4.1; $2" >"$dir/varnish.vcl"
    serve varnishd -F -j none -T none -n "$dir/varnish" -a "$host:$1" -f "$dir/varnish.vcl" -s malloc,16m -p vsl_space=1m
    await_listener ":$1" 0.3
}

# start_haproxy CONFIG: its sections. Unless it has a `defaults` section, it gets one for HTTP.
start_haproxy() {
    needs haproxy
    local defaults=$'defaults\nmode http\ntimeout connect 5s\ntimeout client 30s\ntimeout server 30s'
    ! grep -q '^ *defaults' <<<"$1" || defaults=''
    printf '%s\n' "$defaults" "$1" >"$dir/haproxy.cfg"
    serve haproxy -db -f "$dir/haproxy.cfg"
    await_listener :8080
}

# start_caddy CADDYFILE: its sites. The global options are set here, so that Caddy calls nobody.
start_caddy() {
    needs caddy
    printf '{\nadmin off\nauto_https off\n}\n%s\n' "$1" >"$dir/Caddyfile"
    serve env "XDG_CONFIG_HOME=$dir" "XDG_DATA_HOME=$dir" caddy run --config "$dir/Caddyfile" --adapter caddyfile
    await_listener :8080
}

# start_app INTERPRETER FILE [PORT]
start_app() {
    needs "$1"
    serve "$1" "$dir/site/$2" "${3:-8080}"
    await_listener ":${3:-8080}"
}

# Sets $listen and $server for nginx to speak TLS.
use_tls() {
    needs openssl
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout "$dir/key.pem" -out "$dir/cert.pem" 2>/dev/null
    scheme=https listen=ssl server="ssl_certificate $dir/cert.pem; ssl_certificate_key $dir/key.pem;"
}
