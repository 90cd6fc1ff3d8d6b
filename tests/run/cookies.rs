//! Cookies, held against what the server receives.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use plimsoll_model::result::FindingId;

use crate::plans::run;
use crate::support::{Folder, IoDriver, Ran, Response, Server};

/// The Cookie header that follows a response with these cookies.
fn sent_after(cookies: &[&str], settings: &str) -> (String, Ran) {
    let cookies: Vec<String> = cookies.iter().map(|cookie| (*cookie).to_owned()).collect();
    let server = Server::http(move |request| {
        let set = cookies.iter().filter(|_| request.target == "/set");
        set.fold(Response::ok(), |response, cookie| response.header("set-cookie", cookie))
    });
    let ran = run(
        IoDriver::Poll,
        &server,
        &format!("{settings}\nsteps: [{{get: /set}}, {{get: /next}}]"),
        "-c 1 -n 1",
    );
    ran.assert_all_ok(2);
    (server.finish().requests[1].header("cookie").concat(), ran)
}

#[test]
fn a_date_in_any_format_deletes_a_cookie() {
    let cookies =
        ["a=1", "b=1", "c=1", "a=; Expires=Thu, 01 Jan 1970 00:00:00 UTC", "b=; expires=2 March 99 1:2:3"];
    let (sent, ran) = sent_after(&cookies, "");
    assert_eq!((&sent[..], ran.steps[0].notes.len()), ("c=1", 0));
}

#[test]
fn cookies_follow_a_given_host_header() {
    let cookies =
        ["a=1; Domain=example.org", "b=1", "c=1; Domain=127.0.0.1", "d=1; Domain=.org", "e=1; Secure"];
    let (sent, ran) = sent_after(&cookies, "headers: {Host: 'www.example.org:8080'}");
    assert_eq!(sent, "a=1; b=1");
    assert_eq!(Vec::from_iter(ran.steps[0].notes.iter().map(|note| &note.example)), ["c", "d", "e"]);
    assert_eq!(sent_after(&cookies, "").0, "b=1; c=1; e=1");
}

#[test]
fn a_cookie_beyond_a_browsers_limits_is_noted_in_the_summary() {
    let large = format!("large={}", "x".repeat(6_000));
    let (sent, ran) = sent_after(&[&large], "");
    assert_eq!(sent, large);
    assert!(ran.steps[0].notes[0].text.contains("4,096 bytes"));
    assert!(ran.finding(FindingId::IgnoredOrGuessed).unwrap().evidence.contains("GET /set: large"));
    assert!(ran.exit.stderr.contains("4,096 bytes"));

    let many: Vec<String> = (0..181).map(|n| format!("c{n}=1")).collect();
    let (sent, ran) = sent_after(&Vec::from_iter(many.iter().map(String::as_str)), "");
    assert!(sent.starts_with("c31=1; ") && sent.ends_with("c180=1"));
    assert_eq!((ran.steps[0].notes[0].count, &ran.steps[0].notes[0].example[..]), (31, "c0"));
}

/// The other test servers keep headers as text.
#[test]
fn a_cookie_and_an_etag_go_back_byte_for_byte() {
    const RESPONSE: &[u8] =
        b"HTTP/1.1 200 OK\r\nSet-Cookie: a=\xe9\xc3\xa9\r\nETag: \"\xff\"\r\nContent-Length: 0\r\n\r\n";
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let plan = format!(
        "base: http://{}\nbrowser: {{cache: bodies}}\nsteps: [{{get: /}}, {{get: /}}]",
        listener.local_addr().unwrap()
    );
    let server = std::thread::spawn(move || {
        let stream = listener.accept().unwrap().0;
        let lines = BufReader::new(&stream).split(b'\n').map_while(Result::ok);
        let answer =
            |line: &Vec<u8>| (&stream).write_all(if line == b"\r" { RESPONSE } else { b"" }).unwrap();
        lines.inspect(answer).collect::<Vec<_>>()
    });
    let folder = Folder::new();
    IoDriver::Poll.run(&folder.write("plan.yaml", plan), "-c 1 -n 1").result().assert_all_ok(2);
    let lines = server.join().unwrap();
    assert!(lines.contains(&b"Cookie: a=\xe9\xc3\xa9\r".to_vec()));
    assert!(lines.contains(&b"If-None-Match: \"\xff\"\r".to_vec()));
}
