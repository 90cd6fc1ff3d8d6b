//! The agent and the shell behind a real sshd, and a stack that spans two machines.

use std::fs;

use plimsoll_model::result::{BlindSpotKind, Host, Role, TierId};
use rustix::process::Signal;

use crate::support::{Plimsoll, Ran, in_namespaces, wait_until};

const FAR: &str = "ssh://192.0.2.2:2222";

fn load(url: &str, flags: &str) -> Plimsoll {
    Plimsoll::new().args(["run", url, "--watch", FAR]).flags(flags)
}

fn far(ran: &Ran) -> &Host {
    ran.stack.as_ref().unwrap().hosts.iter().find(|host| host.name == FAR).unwrap()
}

/// The command lines of the agents in the test's namespace of processes.
pub fn agents() -> Vec<String> {
    let processes = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
    let agents =
        processes.filter(|path| fs::read(path.join("comm")).is_ok_and(|name| name == b"plimsoll-agent\n"));
    agents
        .filter_map(|path| fs::read_to_string(path.join("cmdline")).ok())
        .filter(|line| !line.is_empty())
        .collect()
}

#[test]
#[ignore = "needs root, nginx, PHP-FPM and sshd"]
fn a_call_is_followed_to_a_machine_that_the_agent_samples() {
    let setup = r#"far_stack() { start_sshd; start_php 2; }; unseen far_stack; mkdir "$dir/near"
        dir=$dir/near server="location ^~ / { proxy_pass http://$far:8080; }" start_nginx
        export near="${generator_prefix[*]}""#;
    // The far nginx has the target's port too, and uses almost no CPU.
    in_namespaces(setup, |_| {
        let run = load("http://127.0.0.1:8080/work.php?sleep=100", "-c 4 -d 2");
        let ran = run.after_shell(r#"exec $near "$@""#).result();
        let (host, stack) = (far(&ran), ran.stack.as_ref().unwrap());
        assert!(host.has_agent, "{:?}", stack.unseen);
        let tiers = Vec::from_iter(host.tiers.iter().map(|tier| (&*tier.name, tier.role)));
        assert_eq!(tiers, [("nginx", Role::BackEnd), ("php-fpm", Role::BackEnd)]);

        let (near, proxy) = stack.front().unwrap();
        assert_eq!(near.name, "local");
        assert_eq!(proxy.edges[0].to, Some(TierId { host: FAR.to_owned(), tier: "nginx".to_owned() }));
        assert!(stack.unseen.iter().all(|spot| spot.kind != BlindSpotKind::BackEnd), "{:?}", stack.unseen);
    });
}

#[test]
#[ignore = "needs root, nginx and sshd"]
fn the_agent_ends_when_plimsoll_is_killed_and_its_temporary_copy_is_gone() {
    in_namespaces("move_servers_away; start_sshd; start_nginx", |_| {
        let running = load("http://192.0.2.2:8080/small", "-r 10 -d 50").start();
        let mut copy = None;
        wait_until("the agent runs", || {
            copy = agents().first().and_then(|line| line.split('\0').next().map(str::to_owned));
            copy.is_some()
        });
        running.signal(Signal::KILL);
        let folder = std::path::Path::new(copy.as_ref().unwrap()).parent().unwrap();
        wait_until("nothing is left", || agents().is_empty() && !folder.exists());
    });
}

#[test]
#[ignore = "needs root, nginx and sshd"]
fn the_shell_takes_over_where_no_program_may_be_put() {
    // Only sshd sees these mounts.
    let setup = r#"move_servers_away; start_nginx
        noexec='for each in /tmp /var/tmp "$0"; do mount --bind -o noexec "$each" "$each"; done; exec "$@"'
        server_prefix+=(unshare --mount sh -c "$noexec" "$dir"); start_sshd"#;
    in_namespaces(setup, |_| {
        for (flags, cause) in [("", "noexec"), ("--no-agent", "--no-agent")] {
            let ran = load("http://192.0.2.2:8080/small", "-r 50 -n 20").flags(flags).result();
            let (host, unseen) = (far(&ran), &ran.stack.as_ref().unwrap().unseen);
            assert!(
                !host.has_agent && host.tiers[0].role == Role::Front && host.tiers[0].cpu.cores.is_some()
            );
            assert!(
                unseen.iter().any(|spot| spot.reason.contains(FAR) && spot.reason.contains(cause)),
                "{unseen:?}"
            );
        }
    });
}
