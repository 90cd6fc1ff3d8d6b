# shellcheck shell=bash disable=SC2154 # `in_namespaces` sets $dir.
# Containers for the tests: a Docker engine of their own, and bare network namespaces behind forwarders.

# start_docker OPTION...: an engine that only this test can reach, with an image called `empty`.
start_docker() {
    mount -t tmpfs tmpfs /run
    mkdir -p "$dir/docker" "$dir"/image/{usr,etc,tmp}
    mount -t tmpfs tmpfs "$dir/docker"
    echo '{"deprecated-key-path": "'"$dir"'/docker/key.json"}' >"$dir/daemon.json"
    export DOCKER_HOST=unix://$dir/docker.sock DOCKER_CONFIG=$dir/docker
    dockerd --config-file "$dir/daemon.json" --host "$DOCKER_HOST" --data-root "$dir/docker" --storage-driver vfs \
        --cgroup-parent "$CGROUP_PARENT" "$@" >"$dir/dockerd.log" 2>&1 &
    local _
    for _ in {1..300}; do
        if docker version >/dev/null 2>&1; then break; fi
        sleep 0.1
    done
    ln -s usr/bin usr/lib usr/lib64 usr/sbin "$dir/image"
    cp /etc/passwd /etc/group "$dir/image/etc"
    tar -C "$dir/image" -c . | docker import - empty >/dev/null || { cat "$dir/dockerd.log" >&2 && return 1; }
}

# run_container NAME OPTION... empty COMMAND...: it uses this machine's programs.
run_container() {
    docker run --detach --pull never --volume /usr:/usr:ro --volume "$dir:$dir" --name "$@" >/dev/null
}

# nginx_command NAME PORT DIRECTIVE: prints the command of an nginx that answers with this directive.
# Its upstream `api` is at $api.
nginx_command() {
    cat >"$dir/$1.conf" <<END
daemon off; pid $dir/$1.pid; user root; events {}
http {
    client_body_temp_path $dir/t; proxy_temp_path $dir/t; fastcgi_temp_path $dir/t;
    uwsgi_temp_path $dir/t; scgi_temp_path $dir/t; access_log off;
    upstream api { server ${api:-127.0.0.1:1}; keepalive 8; }
    proxy_http_version 1.1; proxy_set_header Connection '';
    server { listen $2; location / { $3; } }
}
END
    echo "/usr/sbin/nginx -e $dir/$1.log -c $dir/$1.conf"
}

# await_nginx NAME...: nginx writes its pid once it listens.
await_nginx() {
    local name _
    for name; do
        for _ in {1..200}; do
            [[ ! -s $dir/$name.pid ]] || continue 2
            sleep 0.05
        done
        echo "$name did not start" >&2
        return 1
    done
}

# nginx_in_namespace NAME DIRECTIVE: an nginx on port 80 of a new network namespace. Sets $inside to a process in it.
nginx_in_namespace() {
    # shellcheck disable=SC2046 # The command is several words.
    unshare --net sh -c 'ip link set lo up && exec "$@"' sh $(nginx_command "$1" 80 "$2") &
    inside=$!
    await_nginx "$1"
}

# link NAME NEAR_ADDRESS FAR_ADDRESS [PID]: joins this namespace, or that of a process, to the one of $inside.
link() {
    local near=(nsenter --net --target "${4:-$$}") far=(nsenter --net --target "$inside")
    "${near[@]}" ip link add "$1" type veth peer name "$1-far" netns "$inside"
    "${near[@]}" sh -c "ip address add $2/24 dev $1 && ip link set $1 up"
    "${far[@]}" sh -c "ip address add $3/24 dev $1-far && ip link set $1-far up && ip route replace default via $2"
}

# translate MATCH DESTINATION [MASQUERADE_FLAG]: sends what matches to another address, as a node port does.
translate() {
    sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.all.route_localnet=1
    nft "add table ip published
         add chain ip published out { type nat hook output priority -100; }
         add chain ip published through { type nat hook prerouting priority -100; }
         add chain ip published back { type nat hook postrouting priority 100; }
         add rule ip published out $1 dnat to $2
         add rule ip published through $1 dnat to $2
         add rule ip published back ct status dnat masquerade ${3:-}"
}
