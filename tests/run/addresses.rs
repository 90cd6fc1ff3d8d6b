//! Where connections go, where they come from, and what the Host header says.

use std::collections::BTreeSet;

use crate::support::{Port, Server, note_skipped, on_each_driver};

/// The same port number on both loopback addresses, or `None` on a host without IPv6.
fn both_families() -> Option<(Port, Port)> {
    loop {
        let Ok(six) = Port::at("[::1]:0") else {
            note_skipped("a test of IPv6", "the host has no ::1");
            return None;
        };
        if let Ok(four) = Port::at(&format!("127.0.0.1:{}", six.address.port())) {
            return Some((four, six));
        }
    }
}

#[test]
fn an_ipv6_address_keeps_its_brackets_in_the_host_header() {
    on_each_driver(|io| {
        let Some((_, six)) = both_families() else { return };
        let server = Server::on(six).ok();
        let authority = format!("[::1]:{}", server.address.port());
        let ran = io.run(&server.url(), "-c 1 -n 2").result();
        ran.assert_all_ok(2);
        assert_eq!(ran.negotiated.addresses, [(authority.clone(), 1)].into());
        assert_eq!(server.finish().requests[0].header("host"), [authority]);
    });
}

#[test]
fn localhost_connects_when_only_ipv4_listens() {
    on_each_driver(|io| {
        let Some((four, _refusing)) = both_families() else { return };
        let server = Server::on(four).ok();
        let url = format!("http://localhost:{}/", server.address.port());
        io.run(&url, "-c 4 -t 2 -n 20").result().assert_all_ok(20);
        assert_eq!(server.finish().connection_count(), 4, "there is no probe connection");
    });
}

#[test]
fn localhost_connects_when_only_ipv6_listens() {
    on_each_driver(|io| {
        let Some((_refusing, six)) = both_families() else { return };
        let server = Server::on(six).ok();
        let url = format!("http://localhost:{}/", server.address.port());
        io.run(&url, "-c 4 -t 2 -n 20").result().assert_all_ok(20);
        assert_eq!(server.finish().connection_count(), 4, "there is no probe connection");
    });
}

#[test]
fn connect_to_changes_the_address_and_not_the_request() {
    on_each_driver(|io| {
        let (server, unused) = (Server::ok(), Port::new());
        let rules = format!(
            "--connect-to other.test:80:{} --connect-to shop.test:80:{}",
            unused.address, server.address
        );
        let ran = io.run("http://shop.test/cart", "-c 1 -n 2").flags(&rules).result();
        ran.assert_all_ok(2);
        assert_eq!(ran.negotiated.addresses, [(server.address.to_string(), 1)].into());
        assert_eq!(server.finish().requests[0].header("host"), ["shop.test"]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn connections_are_shared_among_the_source_addresses() {
    on_each_driver(|io| {
        for load in ["-c 3 -t 3", "-c 1 --no-keepalive"] {
            let server = Server::ok();
            let sources = "--source 127.0.0.2 --source 127.0.0.3 --source 127.0.0.4";
            io.run(&server.url(), "-n 30").flags(load).flags(sources).result().assert_all_ok(30);
            let seen: BTreeSet<_> =
                server.finish().connections.iter().map(|from| from.ip().to_string()).collect();
            assert_eq!(Vec::from_iter(seen), ["127.0.0.2", "127.0.0.3", "127.0.0.4"]);
        }
    });
}
