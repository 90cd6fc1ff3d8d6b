//! Servers in containers, behind each kind of published port. `containers.sh` has the set-up.

use std::process::Command;

use plimsoll_model::result::{BlindSpotKind, Role, Tier};

use crate::support::{Plimsoll, Ran, as_another_user, in_namespaces};

/// The same as `in_namespaces`, with the functions of `containers.sh`.
fn with_containers(setup: &str, test: impl FnOnce(&str)) {
    let cgroup =
        format!("plimsoll-{}-{:?}", std::process::id(), std::thread::current().id()).replace(['(', ')'], "");
    let functions = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/watch/containers.sh");
    in_namespaces(&format!("CGROUP_PARENT={cgroup}; source '{functions}'; {setup}"), test);
    // The containers have ended with the namespaces, but their cgroups are left.
    let empty = ["/sys/fs/cgroup", "-depth", "-type", "d", "-path", &format!("*/{cgroup}*"), "-delete"];
    Command::new("find").args(empty).output().unwrap();
}

fn load(address: &str) -> Plimsoll {
    Plimsoll::new().flags(&format!("run http://{address}/ -r 200 -d 1"))
}

fn tiers(ran: &Ran) -> &[Tier] {
    &ran.stack.as_ref().unwrap().hosts[0].tiers
}

/// Each tier as its role and its name, which for an nginx is that of its config.
fn roles(ran: &Ran, folder: &str) -> Vec<String> {
    let name = |tier: &Tier| {
        let command = std::fs::read_to_string(format!("/proc/{}/cmdline", tier.pid)).unwrap();
        let config =
            command.rsplit_once(&format!("{folder}/")).and_then(|(_, file)| file.split_once(".conf"));
        config.filter(|_| tier.program() == "nginx").map_or(&*tier.name, |(name, _)| name).to_owned()
    };
    assert_eq!(ran.requests.failed, 0);
    let mut roles: Vec<String> =
        tiers(ran).iter().map(|tier| format!("{} {}", tier.role, name(tier))).collect();
    roles.sort();
    roles
}

/// `web` reaches `api` through a published port, on the address of the bridge.
const WEB_AND_API: &str = r#"api=172.17.0.1:9090
    run_container api --publish 9090:80 empty $(nginx_command api 80 'return 200')
    run_container web --publish 8080:80 --cpus 0.5 empty tini -- $(nginx_command web 80 'proxy_pass http://api')
    await_nginx api web"#;

#[test]
#[ignore = "needs root, Docker, tini and nginx"]
fn the_server_behind_a_port_that_dockerd_holds_is_found() {
    let setup = format!("start_docker --userland-proxy=false; {WEB_AND_API}");
    with_containers(&setup, |folder| {
        let ran = load("127.0.0.1:8080").result();
        assert_eq!(roles(&ran, folder), ["back-end api", "front web"]);
        let [web, api] = tiers(&ran) else { unreachable!() };
        assert!(web.name == "nginx" && web.listeners[0].is_target && web.talks_to_remote.is_empty());
        assert_eq!(web.edges[0].to.as_ref().unwrap().tier, api.name);
        assert_eq!(web.cpu_quota.as_ref().unwrap().cores, 0.5);

        // This user can read neither the kernel's translations nor any server's descriptors.
        assert_eq!(roles(&as_another_user(load("127.0.0.1:8080"), folder).result(), folder), ["front web"]);

        let ran = load("127.0.0.1:8080").flags("--watch docker://web").result();
        let web = &tiers(&ran)[0];
        assert_eq!((&*web.name, web.role, web.container.as_deref()), ("nginx", Role::Front, Some("web")));
        assert_eq!(
            (web.processes.unwrap().max, web.workers.unwrap().max),
            (3.0, 1.0),
            "tini counts, but not as a worker"
        );

        let refused = |name: &str| load("127.0.0.1:8080").flags(&format!("--watch docker://{name}"));
        refused("shop").exit().assert_refused(&["docker://shop", "no such container", "docker ps"]);
        as_another_user(refused("web"), folder).exit().assert_refused(&["may not use docker"]);
        let in_a_vm = r#"exec unshare --pid --fork --mount-proc "$@""#;
        refused("web").after_shell(in_a_vm).exit().assert_refused(&["virtual machine", "ssh://HOST"]);
        assert!(Command::new("docker").args(["kill", "api"]).output().unwrap().status.success());
        refused("api").exit().assert_refused(&["not running", "docker start api"]);
    });
}

#[test]
#[ignore = "needs root, Docker and nginx"]
fn docker_proxy_is_a_tier_only_if_the_load_goes_through_it() {
    let setup = r#"start_docker; run_container web --publish 8080:80 empty $(nginx_command web 80 'return 200')
                   await_nginx web"#;
    with_containers(setup, |folder| {
        assert_eq!(roles(&load("127.0.0.1:8080").result(), folder), ["back-end web", "front docker-proxy"]);
        assert_eq!(roles(&load("172.17.0.1:8080").result(), folder), ["front web"]);
        assert_eq!(roles(&as_another_user(load("127.0.0.1:8080"), folder).result(), folder), ["front web"]);
    });
}

#[test]
#[ignore = "needs root, nftables and nginx"]
fn a_port_that_nothing_holds_leads_to_every_replica() {
    let setup = r#"nginx_in_namespace one 'return 200'; link one 192.0.2.1 192.0.2.2
        nginx_in_namespace two 'return 200'; link two 198.51.100.1 198.51.100.2
        translate 'tcp dport 30080' 'numgen inc mod 2 map { 0 : 192.0.2.2, 1 : 198.51.100.2 } : 80' fully-random
        ip route add 203.0.113.0/24 dev one"#;
    with_containers(setup, |folder| {
        for node_port_or_service in ["127.0.0.1:30080", "203.0.113.9:30080"] {
            let ran = load(node_port_or_service).flags("--no-keepalive").result();
            assert_eq!(roles(&ran, folder), ["front one", "front two"]);
        }
    });
}

#[test]
#[ignore = "needs root, nftables, socat and nginx"]
fn an_idle_holder_is_not_the_server_even_if_that_is_out_of_sight() {
    let setup = r#"nginx_in_namespace web 'return 200'; link web 192.0.2.1 192.0.2.2
                   translate 'tcp dport 8080' 192.0.2.2:80"#;
    with_containers(setup, |_| {
        let without_the_server = r#"exec unshare --pid --fork --mount-proc sh -c '
            socat TCP-LISTEN:8080,reuseaddr /dev/null & until ss -Hltn | grep -q :8080; do sleep 0.02; done; "$@"' sh "$@""#;
        let ran = load("127.0.0.1:8080").after_shell(without_the_server).result();
        let unseen = &ran.stack.as_ref().unwrap().unseen;
        assert_eq!(tiers(&ran), []);
        assert!(
            unseen.iter().any(|spot| spot.kind == BlindSpotKind::Server && spot.reason.contains("forwarded"))
        );
    });
}

#[test]
#[ignore = "needs root, slirp4netns, socat and nginx"]
fn the_server_behind_a_forwarder_is_the_front() {
    let setup = r#"nginx_in_namespace slirp 'return 200'
        slirp4netns --configure --api-socket "$dir/slirp.sock" $inside tap0 >/dev/null 2>&1 & await_listener slirp.sock
        echo '{"execute": "add_hostfwd", "arguments": {"proto": "tcp", "host_port": 8081, "guest_port": 80}}' |
            socat - "UNIX:$dir/slirp.sock" >/dev/null
        nginx_in_namespace entered 'return 200'
        socat TCP-LISTEN:8082,fork,backlog=64 "EXEC:nsenter --net --target $inside socat STDIO TCP\:127.0.0.1\:80" &
        await_listener :8081; await_listener :8082"#;
    with_containers(setup, |folder| {
        assert_eq!(roles(&load("127.0.0.1:8081").result(), folder), ["front slirp", "other slirp4netns"]);
        assert_eq!(roles(&load("127.0.0.1:8082").result(), folder), ["front entered", "other socat"]);
    });
}

#[test]
#[ignore = "needs root and nginx"]
fn a_backend_is_told_from_another_with_the_same_address() {
    let setup = r#"for shop in idle busy; do
            nginx_in_namespace $shop-web 'proxy_pass http://api'; web=$inside
            [[ $shop == idle ]] || link web 192.0.2.1 192.0.2.2
            nginx_in_namespace $shop-api 'return 200'; link api 172.17.0.1 172.17.0.2 $web
        done"#;
    with_containers(&format!("api=172.17.0.2:80; {setup}"), |folder| {
        assert_eq!(roles(&load("192.0.2.2:80").result(), folder), ["back-end busy-api", "front busy-web"]);
    });
}
