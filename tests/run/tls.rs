//! Certificates, resumption, and the record of what was negotiated.

use plimsoll_model::result::ErrorKind;
use tokio_rustls::rustls::version::{TLS12, TLS13};

use crate::support::{Authority, Folder, Identity, Response, Server, assert_within, on_each_driver};

const LOOPBACK: &str = "127.0.0.1";

#[test]
fn an_untrusted_certificate_is_refused_by_default_with_the_remedy() {
    on_each_driver(|io| {
        let server = Server::tls(Identity::self_signed(LOOPBACK).server()).ok();
        let ran = io.run(&server.url(), "-c 1 -d 50s").result();
        assert!(ran.assert_all_failed(ErrorKind::Tls).contains("certificate"));
        assert!(ran.exit.stderr.contains("--cacert"));
        assert_within(ran.seconds, ..5.0);
        assert_eq!(server.finish().request_count(), 0);
    });
}

#[test]
fn insecure_accepts_any_certificate_and_the_result_says_so() {
    on_each_driver(|io| {
        let server = Server::tls(Authority::new().issue_expired("other.test").server()).ok();
        let ran = io.run(&server.url(), "-k -n 5").result();
        ran.assert_all_ok(5);
        assert!(!ran.setup.tls_verify);
    });
}

#[test]
fn a_self_signed_certificate_can_be_trusted_by_itself() {
    on_each_driver(|io| {
        let identity = Identity::self_signed(LOOPBACK);
        let server = Server::tls(identity.server()).ok();
        io.run(&server.url(), "-n 5 --cacert").args([&identity.certificate_file]).result().assert_all_ok(5);
    });
}

#[test]
fn the_name_in_the_url_is_sent_and_verified_wherever_the_connection_goes() {
    on_each_driver(|io| {
        let authority = Authority::new();
        let server = Server::tls(authority.issue("shop.test").server()).ok();
        let flags = format!("-c 1 -n 5 --connect-to shop.test:443:{}", server.address);
        io.run("https://shop.test/", &flags).args(["--cacert", &authority.file]).result().assert_all_ok(5);
        assert_eq!(server.finish().handshakes[0].server_name.as_deref(), Some("shop.test"));
    });
}

#[test]
fn an_own_authority_does_not_excuse_a_bad_certificate() {
    on_each_driver(|io| {
        let authority = Authority::new();
        for (identity, word) in [
            (authority.issue("other.test"), "name"),
            (authority.issue_expired(LOOPBACK), "expired"),
            (Authority::new().issue(LOOPBACK), "certificate"),
        ] {
            let server = Server::tls(identity.server()).ok();
            let ran = io.run(&server.url(), "-n 1 --cacert").args([&authority.file]).result();
            assert!(ran.assert_all_failed(ErrorKind::Tls).contains(word));
        }
    });
}

#[test]
fn a_bundle_of_authorities_saved_on_windows_is_read() {
    on_each_driver(|io| {
        let (authorities, folder) = ([Authority::new(), Authority::new()], Folder::new());
        let [first, second] = authorities.each_ref().map(|it| std::fs::read_to_string(&it.file).unwrap());
        let bundle = format!("\u{feff}{first}\n# The second\n{second}").replace('\n', "\r\n");
        let bundle = folder.write("bundle.pem", bundle);
        for authority in authorities {
            let server = Server::tls(authority.issue(LOOPBACK).server()).ok();
            io.run(&server.url(), "-n 1 --cacert").args([&bundle]).result().assert_all_ok(1);
        }
    });
}

#[test]
fn a_client_certificate_is_presented_and_its_absence_is_a_tls_error() {
    on_each_driver(|io| {
        let authority = Authority::new();
        let client = authority.issue("client.test");
        let server = Server::tls(authority.issue(LOOPBACK).server_for_clients_of(&authority)).ok();
        let run = || io.run(&server.url(), "-c 1 -n 3 --cacert").args([&authority.file]);

        assert!(run().result().assert_all_failed(ErrorKind::Tls).contains("--cert"));
        run().args(["--cert", &client.certificate_file, "--key", &client.key_file]).result().assert_all_ok(3);

        let both = [&client.key_file, &client.certificate_file].map(|file| std::fs::read(file).unwrap());
        let folder = Folder::new();
        run().args(["--cert", &folder.write("both.pem", both.concat())]).result().assert_all_ok(3);

        let log = server.finish();
        assert_eq!(log.handshakes.iter().filter(|handshake| handshake.client_certificate).count(), 2);
    });
}

#[test]
fn sessions_are_resumed_unless_that_is_turned_off() {
    on_each_driver(|io| {
        for version in [&TLS12, &TLS13] {
            for (flag, resumed) in [("", 9), ("--no-tls-resume", 0)] {
                let server = Server::tls(Identity::self_signed(LOOPBACK).server_speaking(&[version])).ok();
                let ran = io.run(&server.url(), "-k -c 1 -n 10 --no-keepalive").flags(flag).result();
                ran.assert_all_ok(10);
                assert_eq!((ran.connections.tls_full, ran.connections.tls_resumed), (10 - resumed, resumed));
                assert_eq!(ran.phases_ms.tls.count, 10);
                let seen = server.finish().handshakes.iter().filter(|handshake| handshake.resumed).count();
                assert_eq!(seen as u64, resumed);
            }
        }
    });
}

#[test]
fn what_was_negotiated_is_recorded() {
    on_each_driver(|io| {
        for (version, name) in [(&TLS12, "1.2"), (&TLS13, "1.3")] {
            let mut config = Identity::self_signed(LOOPBACK).server_speaking(&[version]);
            config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
            let server = Server::tls(config).ok();
            let ran = io.run(&server.url(), "-k -n 1").result();
            let tls = ran.negotiated.tls.as_ref().unwrap();
            assert!(tls.version.ends_with(name));
            let theirs = server.finish().handshakes.remove(0);
            assert_eq!(tls.cipher, theirs.cipher);
            assert_eq!((tls.key_group.as_deref(), tls.alpn.as_deref()), (theirs.key_group, Some("http/1.1")));
        }
    });
}

#[test]
fn large_pipelined_responses_are_counted_exactly() {
    on_each_driver(|io| {
        let identity = Identity::self_signed(LOOPBACK);
        let server = Server::tls(identity.server()).http(|_| Response::ok().body(vec![0; 500_001]));
        let ran = io.run(&server.url(), "-k -c 4 -n 40 --pipeline 4").result();
        ran.assert_all_ok(40);
        assert_eq!(ran.bytes.body, 40 * 500_001);
    });
}

#[test]
fn a_request_arrives_whole_on_either_side_of_the_size_that_goes_in_one_brief_send() {
    on_each_driver(|io| {
        for size in (3_800..4_100).step_by(50) {
            let (server, body) =
                (Server::tls(Identity::self_signed(LOOPBACK).server()).ok(), "x".repeat(size));
            let ran = io.run(&server.url(), "-k -c 1 -n 3").args(["-b", &body]).result();
            ran.assert_all_ok(3);
            assert_within(ran.bytes.sent as f64, 3.0 * size as f64..3.0 * size as f64 + 2_000.0);
            assert!(server.finish().requests.iter().all(|request| request.body == body.as_bytes()));
        }
    });
}

#[test]
fn https_to_a_plain_port_is_a_tls_error_that_suggests_http() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&format!("https://{}/", server.address), "-k -n 1").result();
        assert!(ran.assert_all_failed(ErrorKind::Tls).contains("http://"));
    });
}

#[test]
fn http_to_a_tls_port_is_a_protocol_error_that_suggests_https() {
    on_each_driver(|io| {
        let server = Server::tls(Identity::self_signed(LOOPBACK).server()).ok();
        let ran = io.run(&format!("http://{}/", server.address), "-n 1").result();
        assert!(ran.assert_all_failed(ErrorKind::Protocol).contains("https://"));
    });
}

#[test]
fn a_handshake_that_is_never_answered_times_out() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| peer.ignore());
        let ran = io.run(&format!("https://{}/", server.address), "-k -n 1 --timeout 200ms").result();
        ran.assert_all_failed(ErrorKind::Timeout);
    });
}
