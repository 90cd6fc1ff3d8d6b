//! Bodies in other charsets and codings, and bodies beyond the limits of what a step reads.

use crate::plans::run;
use crate::support::{IoDriver, Log, OK, Ran, Server};

/// Runs the steps once against a server that answers `/` like this, and all else with `ok`.
fn visit(status: u16, head: &[u8], body: &[u8], steps: &str) -> (Ran, Log) {
    let start = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n", body.len());
    let first = [start.as_bytes(), head, b"\r\n\r\n", body].concat();
    let server = Server::scripted(move |peer| {
        while let Some(request) = peer.request() {
            peer.send(if request.target == "/" { &first } else { OK.as_bytes() });
        }
    });
    (run(IoDriver::Poll, &server, &format!("steps: [{steps}]"), "-c 1 -n 1"), server.finish())
}

fn targets(log: &Log) -> Vec<&str> {
    log.requests[1..].iter().map(|request| &request.target[..]).collect()
}

fn failure(ran: &Ran) -> &str {
    ran.steps[0].error_example.as_deref().expect("the step failed")
}

const HTML: &[u8] = b"Content-Type: text/html";
const JSON: &[u8] = b"Content-Type: application/json";

#[test]
fn a_document_may_name_its_own_charset() {
    let steps = "{get: /, expect: {contains: мир}, extract: {v: {css: input, attribute: value}}},
        {post: /save, form: {v: '${v}'}}";
    let (ran, log) = visit(200, HTML, b"<meta charset=windows-1251><input value='\xec\xe8\xf0'>", steps);
    ran.assert_all_ok(2);
    assert_eq!(log.requests[1].body, b"v=%D0%BC%D0%B8%D1%80");

    let (_, log) = visit(200, HTML, b"<meta charset=latin1><img src='/\xe9.png?n=\xe9'>", "{page: /}");
    assert_eq!(targets(&log), ["/%C3%A9.png?n=%E9"]);
    let steps = "{get: /, extract: {to: {css: a, attribute: href}}}, {get: '${to}'}";
    let (_, log) = visit(200, HTML, b"<meta charset=latin1><a href='/\xe9?n=\xe9'>", steps);
    assert_eq!(targets(&log), ["/%C3%A9?n=%E9"]);
}

#[test]
fn an_extracted_link_is_relative_to_the_pages_base() {
    let steps = "{get: /, extract: {to: {css: a, attribute: href}}}, {get: '${to}'}";
    assert_eq!(targets(&visit(200, HTML, b"<BASE href=/app/><a href=next>", steps).1), ["/app/next"]);
}

#[test]
fn a_value_that_decoding_spoilt_is_noted() {
    let (ran, _) = visit(200, JSON, b"{\"name\": \"Zo\xeb\"}", "{get: /, extract: {who: {json: name}}}");
    assert_eq!(ran.steps[0].notes[0].example, "who");
}

#[test]
fn the_bytes_of_a_location_are_sent_back_as_they_came() {
    let head = b"Location: /na\xefve?q=\xe9";
    let by_hand = "{get: /, follow: false, extract: {to: {header: Location}}}, {get: '${to}'}";
    for steps in ["{get: /}", by_hand] {
        assert_eq!(targets(&visit(302, head, b"", steps).1), ["/na%EFve?q=%E9"]);
    }
}

#[test]
fn a_page_is_read_despite_an_unknown_coding_or_bytes_after_its_gzip() {
    let (ran, log) = visit(200, b"Content-Encoding: utf-8", b"<img src=a>", "{page: /}");
    assert_eq!((targets(&log), &ran.steps[0].notes[0].example[..]), (vec!["/a"], "utf-8"));

    // One stored block, and its checksum and length.
    let gzip = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x0b\0\xf4\xff<img src=a>CRC_\x0b\0\0\0\r\n";
    let (ran, log) = visit(200, b"Content-Encoding: gzip", gzip, "{page: /}");
    assert_eq!((targets(&log), ran.requests.ok), (vec!["/a"], 2));
    let (ran, _) = visit(200, b"Content-Encoding: gzip", b"<img src=a>", "{page: /}");
    assert!(failure(&ran).contains("labelled gzip"));
}

#[test]
fn a_long_list_is_read_to_its_end() {
    let list = format!("{:?}", Vec::from_iter(1..=15_000));
    let steps = "{get: /, expect: {json: {'$[*]': 15000}},
          extract: {last: {json: '$[*]', pick: last}, all: {regex: '\\d+', pick: all}}},
        {get: '/${last}/${count(all)}'}";
    assert_eq!(targets(&visit(200, JSON, list.as_bytes(), steps).1), ["/15000/15000"]);
}

#[test]
fn nothing_passes_on_a_body_that_was_read_in_part() {
    let deep = "<b>".repeat(600_000) + "<i class=bad>";
    for step in [
        "{get: /, expect: {misses: [{css: i.bad}]}}",
        "{get: /, extract: {v: {css: i, default: none}}}",
        "{page: /}",
    ] {
        assert!(failure(&visit(200, HTML, deep.as_bytes(), step).0).contains("nested too deeply"), "{step}");
    }
    let optional = "{get: /, extract: {v: {json: a, optional: true}}}";
    let deep = "[".repeat(200) + &"]".repeat(200);
    assert!(failure(&visit(200, JSON, deep.as_bytes(), optional).0).contains("JSON cannot be read"));
    visit(200, HTML, b"<p>no JSON", optional).0.assert_all_ok(1);
}

#[test]
fn the_size_of_a_body_is_known_even_if_it_is_too_large_to_read() {
    let body = vec![b'x'; 34_000_000];
    visit(200, HTML, &body, "{get: /, expect: {bytes: 34000000}}").0.assert_all_ok(1);
    assert!(failure(&visit(200, HTML, &body, "{get: /, expect: {lacks: y}}").0).contains("32 MiB"));
}
