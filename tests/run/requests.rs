//! What the server receives, as hyper reads it.

use crate::support::{Folder, Identity, IoDriver, Request, Response, Server, on_each_driver};

/// The second of two requests on one connection, which shows that the first was framed rightly too.
fn received(io: IoDriver, path: &str, args: &[&str]) -> Request {
    let server = Server::ok();
    io.run(&server.url_of(path), "-c 1 -n 2").args(args).result().assert_all_ok(2);
    server.finish().requests.remove(1)
}

#[test]
fn the_default_is_a_plain_get() {
    on_each_driver(|io| {
        let request = received(io, "", &[]);
        assert_eq!([&request.method, &request.target, &request.version], ["GET", "/", "HTTP/1.1"]);
        assert!(request.header("host")[0].starts_with("127.0.0.1:"));
        assert!(request.header("user-agent")[0].starts_with("plimsoll"));
        assert!(request.header("content-length").is_empty());
    });
}

#[test]
fn any_method_is_sent() {
    on_each_driver(|io| {
        for (given, sent) in
            [("HEAD", "HEAD"), ("delete", "DELETE"), ("OPTIONS", "OPTIONS"), ("PURGE", "PURGE")]
        {
            assert_eq!(received(io, "/", &["-m", given]).method, sent);
        }
    });
}

#[test]
fn a_post_without_a_body_says_that_its_length_is_zero() {
    on_each_driver(|io| assert_eq!(received(io, "/", &["-m", "POST"]).header("content-length"), ["0"]));
}

#[test]
fn a_url_is_encoded_as_a_browser_would() {
    on_each_driver(|io| {
        assert_eq!(received(io, "/a b/ü%2F?q=x y&r=%41#part", &[]).target, "/a%20b/%C3%BC%2F?q=x%20y&r=%41");
    });
}

#[test]
fn headers_arrive_as_given_and_replace_the_defaults() {
    on_each_driver(|io| {
        let headers = ["host: a.test", "USER-AGENT: mine", "X-Twice: 1", "X-Twice: 2", "X-Odd:a: b, \"c\" é"];
        let request = received(io, "/", &headers.map(|header| ["-H", header]).concat());
        assert_eq!(request.header("host"), ["a.test"]);
        assert_eq!(request.header("user-agent"), ["mine"]);
        assert_eq!(request.header("x-twice"), ["1", "2"]);
        assert_eq!(request.header("x-odd"), ["a: b, \"c\" é"]);
    });
}

#[test]
fn a_body_implies_post_and_its_length_is_in_bytes() {
    on_each_driver(|io| {
        for body in ["{\"name\": \"Zoë\"}\r\n$HOME", "-5", ""] {
            let request = received(io, "/", &["-b", body]);
            assert_eq!((request.method.as_str(), request.body.as_slice()), ("POST", body.as_bytes()));
            assert_eq!(request.header("content-length"), [body.len().to_string()]);
        }
        assert_eq!(received(io, "/", &["-b", "x", "-m", "PUT"]).method, "PUT");
    });
}

#[test]
fn a_large_file_arrives_byte_for_byte() {
    // A byte-order mark, then a pattern whose period no buffer's size shares.
    let contents: Vec<u8> =
        [0xef, 0xbb, 0xbf].into_iter().chain((0..6_000_000).map(|at| (at % 251) as u8)).collect();
    let folder = Folder::new();
    let body = format!("@{}", folder.write("large.bin", &contents));
    on_each_driver(|io| {
        let secure = Server::tls(Identity::self_signed("a.test").server()).ok();
        for (server, flags) in [(Server::ok(), ""), (Server::ok(), "--pipeline 2"), (secure, "-k")] {
            let ran = io.run(&server.url(), "-c 2 -n 4").flags(flags).args(["-b", &body]).result();
            ran.assert_all_ok(4);
            assert!(ran.bytes.sent > 4 * contents.len() as u64);
            let whole = server.finish().requests.iter().filter(|request| request.body == contents).count();
            assert_eq!(whole, 4);
        }
    });
}

#[test]
fn expect_continue_does_not_stall_or_count_twice() {
    on_each_driver(|io| {
        assert_eq!(received(io, "/", &["-b", "cargo", "-H", "Expect: 100-continue"]).body, b"cargo");
    });
}

#[test]
fn http_1_0_asks_to_keep_the_connection_unless_told_not_to() {
    on_each_driver(|io| {
        for (flags, connections) in [("", 1), ("--no-keepalive", 5)] {
            let server = Server::ok();
            let ran = io.run(&server.url(), "--http1.0 -c 1 -n 5").flags(flags).result();
            ran.assert_all_ok(5);
            assert_eq!(ran.negotiated.http.as_deref(), Some("HTTP/1.0"));
            let log = server.finish();
            assert!(log.requests.iter().all(|request| request.version == "HTTP/1.0"));
            assert_eq!(log.connection_count(), connections);
        }
    });
}

#[test]
fn a_redirect_is_recorded_and_not_followed() {
    on_each_driver(|io| {
        let server =
            Server::http(|_| Response::status(302).header("location", "/login").header("server", "hull/1"));
        let ran = io.run(&server.url(), "-c 1 -n 3").result();
        assert_eq!(ran.negotiated.redirect.as_deref(), Some("/login"));
        assert_eq!(ran.negotiated.server.as_deref(), Some("hull/1"));
        assert_eq!(server.finish().request_count(), 3);
    });
}
