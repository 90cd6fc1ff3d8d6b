# shellcheck shell=bash disable=SC2154,SC2034 # `stage` sets and reads the variables.
# What surrounds the servers: cgroups, links, and events during the run.

# All share two cores, as on a small laptop.
unpinned() { server_cores=$both_cores generator_cores=$both_cores; }

# confine CONTROLLER FILE=VALUE...: servers started after this run in a new cgroup (v1), below the present one.
confine() {
    local controller=$1 setting cgroup
    shift
    [[ -f /sys/fs/cgroup/$controller/cgroup.procs ]] || skip "needs the $controller controller of cgroup v1"
    cgroup=$(awk -F: -v name="$controller" '$2 ~ "(^|,)" name "(,|$)" { print $3 }' /proc/self/cgroup)
    cgroup=/sys/fs/cgroup/$controller${cgroup%/}/$(basename "$(dirname "$dir")")
    mkdir "$cgroup"
    echo "$cgroup" >>"$dir/cgroups"
    for setting; do echo "${setting#*=}" >"$cgroup/${setting%%=*}"; done
    # shellcheck disable=SC2016 # The inner shell expands these.
    server_prefix=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup")
}

# The numbers of the whole disk that holds the scratch folder.
scratch_disk() {
    local device
    device=/sys/dev/block/$(stat -c %Hd:%Ld "$dir")
    if [[ -f $device/partition ]]; then cat "$device/../dev"; else cat "$device/dev"; fi
}

# Servers started after this are in another network namespace, behind a link called `far`.
move_servers_away() {
    unshare --net sleep infinity &
    local holder=$!
    while [[ $(readlink "/proc/$holder/ns/net") == "$(readlink /proc/self/ns/net)" ]]; do sleep 0.01; done
    host=192.0.2.2 server_prefix=(nsenter --net --target "$holder")
    ip link add near type veth peer name far netns "$holder"
    ip address add 192.0.2.1/24 dev near
    ip link set near up
    "${server_prefix[@]}" sh -c "ip address add $host/24 dev far && ip link set far up && ip link set lo up"
}

# unseen COMMAND...: the servers that COMMAND starts are as if on another machine, at the address $far. Later servers
# and the load generator share a pid namespace from which those cannot be seen. Call it once, before other servers.
unseen() {
    local near=$host outer holder=''
    move_servers_away
    "$@"
    far=$host host=$near
    unshare --pid --fork --mount-proc sleep infinity &
    outer=$!
    until [[ $(cat "/proc/${holder% }/comm" 2>/dev/null) == sleep ]]; do
        sleep 0.01
        holder=$(children_of "$outer")
    done
    server_prefix=(nsenter --pid --mount --target "${holder% }" "--wd=$dir")
    generator_prefix=("${server_prefix[@]}")
}

shape_link() {
    needs tc
    move_servers_away
    "${server_prefix[@]}" tc qdisc add dev far root tbf rate "$1" burst 64kb latency 20ms
}

# Starts an sshd on port 2222, and puts an `ssh` that can log in to it on the path.
start_sshd() {
    needs sshd ssh
    ssh-keygen -q -t ed25519 -N '' -f "$dir/key"
    # This /run is seen by the case alone.
    mount -t tmpfs tmpfs /run
    mkdir /run/sshd "$dir/bin"
    serve "$(command -v sshd)" -D -f /dev/null -h "$dir/key" -o "ListenAddress $host:2222" -o "PidFile none" \
        -o "AuthorizedKeysFile $dir/key.pub" -o "StrictModes no" -o "PermitUserRC no" -o "SetEnv HOME=$dir"
    sshd_pid=$!
    echo "[$host]:2222 $(cat "$dir/key.pub")" >"$dir/known_hosts"
    : >"$dir/ssh_config"
    printf '#!/bin/sh\nexec %s -F %s -i %s -o UserKnownHostsFile=%s "$@"\n' \
        "$(command -v ssh)" "$dir/ssh_config" "$dir/key" "$dir/known_hosts" >"$dir/bin/ssh"
    chmod +x "$dir/bin/ssh"
    PATH=$dir/bin:$PATH
    await_listener :2222
}

# after SECONDS COMMAND...
after() { (sleep "$1" && "${@:2}") & }

children_of() { cat /proc/"$1"/task/*/children; }

# signal_tree SIGNAL PID: a server and its worker processes.
signal_tree() {
    local children
    read -ra children <<<"$(children_of "$2")"
    kill "-$1" "$2" "${children[@]}"
}
