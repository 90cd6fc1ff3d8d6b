//! A request's body, and the headers that describe it.

use crate::plans::run;
use crate::support::{IoDriver, Request, Response, Server};

fn requests(plan: &str, flags: &str) -> Vec<Request> {
    let server = Server::http(|request| match &request.target[..] {
        "/moved" => Response::status(303).header("location", "/"),
        _ => Response::ok(),
    });
    assert_eq!(run(IoDriver::Poll, &server, plan, &format!("-c 1 -n 1 {flags}")).requests.failed, 0);
    server.finish().requests
}

fn content_types(plan: &str, flags: &str) -> Vec<String> {
    requests(plan, flags).iter().map(|request| request.header("content-type").join("|")).collect()
}

#[test]
fn the_boundary_is_in_the_content_type_whatever_was_given() {
    let plan = "
headers: {Content-Type: application/json}
steps:
  - {post: /, multipart: {a: b}}
  - {post: /, multipart: {a: b}, headers: {content-type: multipart/form-data}}
  - {post: /, multipart: {a: b}, headers: {Content-Type: ''}}
  - {post: /, multipart: {a: b}, headers: {Content-Type: 'Multipart/related; Boundary=\"x;y\"; type=\"a;b\"'}}";
    let usual = "multipart/form-data";
    for (flags, starts) in [
        ("", [usual, usual, usual, "Multipart/related; type=\"a;b\""]),
        ("-H Content-Type:text/plain", [usual; 4]),
    ] {
        let requests = requests(plan, flags);
        assert_eq!(requests.len(), starts.len());
        for (request, start) in requests.iter().zip(starts) {
            let boundary = str::from_utf8(&request.body).unwrap().lines().next().unwrap();
            assert_eq!(request.header("content-type"), [format!("{start}; boundary={}", &boundary[2..])]);
        }
    }
}

#[test]
fn a_content_type_for_many_steps_gives_way_to_a_body_of_another_format() {
    let (form, api) = ("application/x-www-form-urlencoded", "application/vnd.api+json");
    let steps = "steps:
  - {post: /, form: {a: b}}
  - {post: /, json: {a: b}}
  - {post: /, form: {a: b}, headers: {Content-Type: text/xml}}";
    assert_eq!(
        content_types(&format!("headers: {{Content-Type: {api}}}\n{steps}"), ""),
        [form, api, "text/xml"]
    );
    assert_eq!(content_types(steps, &format!("-H Content-Type:{form}")), [form, "application/json", form]);
}

#[test]
fn the_names_in_a_multipart_body_are_filled_in_and_stay_in_their_quotes() {
    let plan = r#"
variables: {list: accounts.csv}
steps:
  - set: {name: "my \"é\"\n.txt"}
  - {post: /, multipart: {"${name}": {file: "${list}", filename: "${name}"}, b: {file: "${list}"}}}"#;
    let body = String::from_utf8(requests(plan, "").remove(0).body).unwrap();
    assert!(body.contains(r#"name="my %22é%22%0A.txt"; filename="my %22é%22%0A.txt""#), "{body}");
    assert!(body.contains("filename=\"accounts.csv\"\r\nContent-Type: text/csv"), "{body}");
}

#[test]
fn a_body_is_sent_in_chunks_when_that_is_asked_for() {
    let requests = requests("headers: {Transfer-Encoding: chunked}\nsteps: [{post: /moved, body: abc}]", "");
    let framing = |request: &Request| {
        (request.header("transfer-encoding").len(), request.header("content-length").len())
    };
    assert_eq!(Vec::from_iter(requests.iter().map(framing)), [(1, 0), (0, 0)]);
    assert_eq!(requests[0].body, b"abc");
}

#[test]
fn a_step_may_send_its_text_in_another_encoding() {
    let plan = r#"
steps:
  - set: {v: "é&あ"}
  - {post: /, encoding: latin1, query: {é: "${v}"}, form: {a: "ü ${v}"}}
  - {post: /, encoding: latin1, body: "a=%FC${v}"}
  - {post: /, encoding: latin1, multipart: {a: ü}}
  - {post: /, headers: {Content-Type: 'application/x-www-form-urlencoded; charset="latin1"'}, form: {a: ü}}"#;
    let (requests, value) = (requests(plan, ""), "%E9%26%26%2312354%3B");
    assert_eq!(requests[0].target, format!("/?%E9={value}"));
    assert_eq!(requests[0].body, format!("a=%FC%20{value}").as_bytes());
    assert_eq!(requests[1].body, format!("a=%FC{value}").as_bytes());
    assert!(requests[2].body.windows(5).any(|bytes| bytes == b"\r\n\xfc\r\n"));
    assert_eq!(requests[3].body, b"a=%FC");
}

#[test]
fn long_urls_that_begin_alike_are_measured_apart() {
    let path = "/long".repeat(30);
    let plan = format!("steps: [{{get: {path}/a}}, {{get: {path}/b}}, {{get: {path}/a}}]");
    let ran = run(IoDriver::Poll, &Server::ok(), &plan, "-c 1 -n 1");
    assert_eq!(Vec::from_iter(ran.steps.iter().map(|step| step.ok)), [2, 1]);
}
