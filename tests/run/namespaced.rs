//! Cases that need a network of their own: its ports, and its names.

use std::process::Command;

use plimsoll_model::result::{ErrorKind, FindingId};

use crate::support::{Folder, Port, Response, Server, assert_within, ms, on_each_driver, rerun_under};

/// Runs the calling test again in new network and mount namespaces, after the shell command `setup`.
/// Nothing that happens there can reach the host's network or change its files.
pub fn isolated(setup: &str, test: impl FnOnce()) {
    let script = format!("ip link set lo up && {setup} && exec \"$@\"");
    let words = ["--net", "--mount", "--propagation", "private", "sh", "-c", &script, "sh"];
    rerun_under(Command::new("unshare").args(words), |_| test());
}

fn with_hosts(hosts: &str, test: impl FnOnce()) {
    let folder = Folder::new();
    isolated(&format!("mount --bind '{}' /etc/hosts", folder.write("hosts", hosts)), test);
}

const TWO_ADDRESSES: &str = "127.0.0.2 pair.test\n127.0.0.3 pair.test\n";

fn pair_of_ports() -> (String, Port, Port) {
    let first = Port::at("127.0.0.2:0").unwrap();
    let number = first.address.port();
    (format!("http://pair.test:{number}/"), first, Port::at(&format!("127.0.0.3:{number}")).unwrap())
}

#[test]
#[ignore = "needs root"]
fn the_result_says_how_a_name_with_two_addresses_was_used() {
    with_hosts(TWO_ADDRESSES, || {
        on_each_driver(|io| {
            let (url, first, second) = pair_of_ports();
            let servers = [first, second].map(|port| Server::on(port).ok());
            let ran = io.run(&url, "-c 6 -n 60").result();
            ran.assert_all_ok(60);
            for server in servers {
                let claimed = ran.negotiated.addresses.get(&server.address.to_string()).copied();
                assert_eq!(claimed.unwrap_or(0), server.finish().connection_count());
            }
        });
    });
}

#[test]
#[ignore = "needs root"]
fn a_name_connects_when_either_of_its_addresses_refuses() {
    with_hosts(TWO_ADDRESSES, || {
        on_each_driver(|io| {
            for swapped in [false, true] {
                let (url, first, second) = pair_of_ports();
                let (listening, _refusing) = if swapped { (second, first) } else { (first, second) };
                let server = Server::on(listening).ok();
                let ran = io.run(&url, "-c 4 -n 20").result();
                ran.assert_all_ok(20);
                assert_eq!(ran.negotiated.addresses, [(server.address.to_string(), 4)].into());
            }
        });
    });
}

#[test]
#[ignore = "needs root"]
fn a_name_without_an_address_is_a_result() {
    with_hosts("", || {
        on_each_driver(|io| {
            let ran = io.run("http://nowhere.test/", "-d 50s").result();
            assert!(ran.assert_all_failed(ErrorKind::Dns).contains("nowhere.test"));
            assert_within(ran.seconds, ..5.0);
        });
    });
}

#[test]
#[ignore = "needs root"]
fn running_out_of_local_ports_is_named_as_our_limit() {
    isolated("echo 40000 40019 > /proc/sys/net/ipv4/ip_local_port_range", || {
        on_each_driver(|io| {
            let port = Port::at(&format!("127.0.0.1:{}", 8_000 + io as u16)).unwrap();
            let server = Server::on(port).http(|_| Response::ok().after(ms(100)));
            let ran = io.run(&server.url(), "-c 50 -d 500ms").result();
            assert_eq!(ran.errors.keys().collect::<Vec<_>>(), [&ErrorKind::Generator]);
            assert!(ran.finding(FindingId::GeneratorLimit).unwrap().advice.contains("--source"));

            let sources = (2..7).map(|host| format!("--source=127.0.0.{host}"));
            io.run(&server.url(), "-c 50 -n 100").args(sources).result().assert_all_ok(100);
        });
    });
}
