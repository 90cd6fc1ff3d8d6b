use plimsoll_model::result::LogFormat;
use proptest::prelude::*;

use super::*;

/// 2026-03-01 12:00:00 UTC.
const NOON: f64 = 1_772_366_400.0;

const ONE_REQUEST: &[(LogFormat, &str)] = &[
    (
        LogFormat::Json,
        r#"{"time":"2026-03-01T12:00:00.000Z","request":"/a","query":"?b=1","method":"POST","status":"201","size":57}"#,
    ),
    (LogFormat::Ltsv, "msec:1772366400\tmethod:POST\turi:/a\targs:b=1\tsize:57\tstatus:201"),
    (LogFormat::Common, r#"::1 - ann [01/Mar/2026:13:00:00 +0100] "POST /a?b=1 HTTP/1.1" 201 57"#),
    (
        LogFormat::Combined,
        r#"::1 - "" [01/Mar/2026:12:00:00 +0000] "POST /a?b=1 HTTP/2.0" 201 57 "-" "x/1" 0.2"#,
    ),
    (
        LogFormat::Combined,
        r#"web nginx[7]: a.test:80 [::1] - - [2026-03-01T12:00:00Z] "POST /a?b=1 HTTP/1.1" 201 57 "\"\\" "x/1""#,
    ),
    (
        LogFormat::Ltsv,
        "time:[01/Mar/2026:07:00:00 -0500]\treq:POST /a?b=1 HTTP/1.1\tstatus:201\tsize:57\tua:x/1",
    ),
    (LogFormat::Ltsv, "status:201\ttime:2026-03-01T21:00:00+09:00\tmethod:POST\turi:/a?b=1\tsize:57"),
    (
        LogFormat::Json,
        r#"{"msec":"1772366400.000","uri":"/index.php","request_uri":"/a?b=1","request_method":"POST","status":"201","bytes_sent":"300","body_bytes_sent":"57","referer":"\xE9"}"#,
    ),
    (
        LogFormat::Json,
        r#"{"ts":1772366400.0,"request":{"method":"POST","uri":"/a?b=1","headers":{"User-Agent":["x/1"]}},"size":57,"status":201}"#,
    ),
    (
        LogFormat::Json,
        r#"{"time":1772366400000,"req":{"method":"POST","url":"/a?b=1"},"upstream":{"status":502},"zres":{"statusCode":201,"bytes":57}}"#,
    ),
    (
        LogFormat::Common,
        r#"{"log":"::1 - - [01/Mar/2026:12:00:00 +0000] \"POST /a?b=1 HTTP/1.1\" 201 57\n","stream":"stdout"}"#,
    ),
    (LogFormat::Common, r#"::1 - - [01/Mar/2026:12:00:00 +0000] 404 "POST /a?b=1 HTTP/1.1" 201 57"#),
    (
        LogFormat::Combined,
        r#"::1 [01/Mar/2026:12:00:00 +0000] "a.test" 443 "POST /a?b=1 HTTP/1.1" 201 57 "-" "x/1""#,
    ),
    // ingress-nginx, and Traefik.
    (
        LogFormat::Combined,
        r#"::1 - - [01/Mar/2026:12:00:00 +0000] "POST /a?b=1 HTTP/1.1" 201 57 "-" "x/1" 404 0.002 [shop-web-80] [] 10.0.0.2:80 57 0.002 502 4f"#,
    ),
    (
        LogFormat::Combined,
        r#"::1 - - [01/Mar/2026:12:00:00 +0000] "POST /a?b=1 HTTP/1.1" 201 57 "-" "x/1" 9 "web@docker" "http://10.0.0.2:80" 2ms"#,
    ),
    (
        LogFormat::Haproxy,
        r#"<134>Mar  1 12:00:00 haproxy[9]: ::1:5 [01/Mar/2026:12:00:00.000 +0000] in~ web/a 0/0/1/-1/+3 201 +57 - - ---- 1/1/0/0/0 0/0 {a.test} "POST /a?b=1 HTTP/1.1" 0/0/0/0/0 a.test/TLSv1.3/X"#,
    ),
    (
        LogFormat::Elb,
        r#"https 2026-03-01T12:00:00.000000Z app/web/1f 10.0.0.9:5 - -1 -1 -1 201 - 99 57 "POST /a?b=1 HTTP/1.1" "x/1" - - arn "Root=1" "a.test" "-" 0 2026-03-01T11:59:59.000000Z"#,
    ),
    (
        LogFormat::Elb,
        r#"2026-03-01T12:00:00.000000Z web 10.0.0.9:5 10.0.0.2:80 0.00007 0.001 0.00005 201 502 0 57 "POST /a?b=1 HTTP/1.1""#,
    ),
    (
        LogFormat::S3,
        r#"7f files [01/Mar/2026:12:00:00 +0000] 10.0.0.9 - 1A REST.POST.OBJECT a "POST /a?b=1 HTTP/1.1" 201 - 57 900 7 6 "-" "x/1" - k= SigV4"#,
    ),
    (
        LogFormat::Envoy,
        r#"[2026-03-01T12:00:00.000Z] "POST /a?b=1 HTTP/2" 201 - 99 57 3 2 "10.0.0.9" "x/1" "id" "a.test" "10.0.0.2:80""#,
    ),
    (
        LogFormat::Envoy,
        r#"[2026-03-01T12:00:00.000Z] "POST /a?b=1 HTTP/1.1" 201 UH,UF via_upstream - "-" 99 57 3 - "-" "x/1" "id" "a.test" "-" out"#,
    ),
    (
        LogFormat::NginxProxyManager,
        r#"[01/Mar/2026:12:00:00 +0000] - 502, 200 201 - POST https a.test "/a?b=1" [Client ::1] [Length 57] [Gzip -] [Sent-to web] "x/1" "-""#,
    ),
    (
        LogFormat::NginxProxyManager,
        r#"[01/Mar/2026:12:00:00 +0000] 201 - POST http a.test "/a?b=1" [Client ::1] [Length 57] [Gzip 2.1] "x/1" "-""#,
    ),
    // CloudFront, Cloudflare, and Google Cloud.
    (
        LogFormat::Json,
        r#"{"date":"2026-03-01","time":"12:00:00","x-edge-location":"X","sc-bytes":"57","cs-method":"POST","cs-uri-stem":"/a","sc-status":"201","cs(User-Agent)":"x/1","cs-uri-query":"b=1"}"#,
    ),
    (
        LogFormat::Json,
        r#"{"ClientRequestMethod":"POST","ClientRequestPath":"/a","ClientRequestURI":"/a?b=1","EdgeEndTimestamp":1772366409000000000,"EdgeStartTimestamp":1772366400000000000,"EdgeResponseBytes":57,"EdgeResponseStatus":201,"OriginResponseStatus":0}"#,
    ),
    (
        LogFormat::Json,
        r#"{"httpRequest":{"requestMethod":"POST","requestUrl":"/a?b=1","status":201,"responseSize":"57","userAgent":"x/1"},"severity":"INFO","receiveTimestamp":"2026-03-01T12:00:09Z","timestamp":"2026-03-01T12:00:00Z"}"#,
    ),
    // Akamai, Amazon's API Gateway, Kong, and the Elastic Common Schema in both spellings.
    (
        LogFormat::Json,
        r#"{"reqTimeSec":"1772366400.000","bytes":"57","statusCode":"201","reqMethod":"POST","reqPath":"a","queryStr":"b=1","UA":"x/1"}"#,
    ),
    (
        LogFormat::Json,
        r#"{"requestTime":"01/Mar/2026:12:00:00 +0000","httpMethod":"POST","path":"/a?b=1","status":"201","responseLength":"57"}"#,
    ),
    (
        LogFormat::Json,
        r#"{"started_at":1772366400000,"request":{"method":"POST","uri":"/a?b=1","size":99},"response":{"status":201,"size":57},"service":{"path":"/"}}"#,
    ),
    (
        LogFormat::Json,
        r#"{"@timestamp":"2026-03-01T12:00:00Z","event":{"original":"?"},"http":{"request":{"method":"POST","bytes":99},"response":{"status_code":201,"body":{"bytes":57}}},"url":{"original":"/a?b=1"}}"#,
    ),
    (
        LogFormat::Json,
        r#"{"@timestamp":"2026-03-01T12:00:00Z","http.request.method":"POST","http.response.status_code":201,"http.response.body.bytes":57,"url.path":"/a","url.query":"b=1"}"#,
    ),
    // nginx's `request_time` is a duration.
    (
        LogFormat::Json,
        r#"{"date":"2026-03-01T12:00:00Z","request_time":"0.004","request":"POST /a?b=1 HTTP/1.1","status":201,"size":57}"#,
    ),
    // Caddy's console format.
    (
        LogFormat::Json,
        "2026-03-01T12:00:00.000Z \tINFO\thttp.log.access.log0\thandled request\t{\"request\": {\"method\": \"POST\", \"uri\": \"/a?b=1\"}, \"size\": 57, \"status\": 201}",
    ),
];

#[test]
fn every_format_gives_the_same_request() {
    for (format, line) in ONE_REQUEST.iter().copied() {
        let entry = Entry::parse(line).unwrap_or_else(|| panic!("unread: {line}"));
        let expected = Entry {
            format,
            time: Some(Time { seconds: NOON, zoned: true }),
            method: Some("POST".into()),
            target: Some("/a?b=1".into()),
            is_cut: false,
            status: 201,
            bytes: Some(57),
            agent: line.contains("x/1").then(|| "x/1".into()),
        };
        assert_eq!(entry, expected, "{line}");
    }
}

#[test]
fn no_prefix_changes_a_request() {
    let prefixes = [
        "2026-03-09T00:00:00.123456789Z stdout F ",
        "2026-03-09T01:00:00.1+01:00 stderr F:other ",
        "2026-03-09T00:00:00.1+01:00 ",
        "web-1  | ",
        "\x1b[36mweb_1  |\x1b[0m 2026-03-09T00:00:00Z ",
        "[pod/web-5d/nginx] ",
        "Mar  9 00:00:00 web1 nginx[7]: ",
        "2026-03-09T00:00:00.5+00:00 web1 site: ",
        "<190>1 2026-03-09T00:00:00Z web1 site 7 - - ",
    ];
    let has_own_envelope = |line: &str| line.contains("\"stream\"") || line.contains("\tINFO\t");
    for (_, line) in ONE_REQUEST.iter().filter(|(_, line)| !has_own_envelope(line)) {
        let docker = serde_json::json!({"log": format!("{line}\n"), "stream": "stderr"}).to_string();
        let collected = ["textPayload", "MESSAGE", "log", "message"]
            .map(|label| serde_json::json!({label: line, "severity": "INFO"}).to_string());
        for wrapped in
            prefixes.iter().map(|prefix| format!("{prefix}{line}")).chain([docker]).chain(collected)
        {
            assert_eq!(Entry::parse(&wrapped), Entry::parse(line), "{wrapped}");
        }
    }
}

#[test]
fn a_container_gives_the_time_and_the_whole_of_a_long_line() {
    let mut parser = Parser::default();
    assert_eq!(parser.parse(r#"2026-03-01T12:00:00Z stdout P INFO: ::1:5 - "GET /lo"#), Line::Other);
    assert_eq!(parser.parse("2026-03-01T12:00:00Z stderr F hello"), Line::Unreadable);
    let Line::Request(entry) = parser.parse(r#"2026-03-01T12:00:00Z stdout F ng HTTP/1.1" 200 OK"#) else {
        panic!("the parts are not joined");
    };
    assert_eq!((entry.target.unwrap(), entry.time.unwrap().seconds), ("/long".into(), NOON));
}

#[test]
fn a_header_names_the_columns_until_the_next() {
    let mut parser = Parser::default();
    let mut read = |header, line| {
        assert_eq!(parser.parse(header), Line::Other);
        let Line::Request(entry) = parser.parse(line) else { return None };
        assert_eq!(entry.time, Some(Time { seconds: NOON, zoned: true }));
        Some(format!("{} {} {}", entry.status, entry.target?, entry.agent?))
    };
    let iis = "#Fields: date time cs-method cs-uri-stem cs-uri-query cs(User-Agent) sc-status sc-substatus";
    assert_eq!(read(iis, "2026-03-01 12:00:00 GET /a%2520 - x/1+(y) 404 0").unwrap(), "404 /a%2520 x/1 (y)");
    assert_eq!(read("#Date: 2026-03-01", "2026-03-01 12:00:00 GET /a b 200 x/1 404 0"), None);
    let tomcat = "#Fields: cs(User-Agent) date time cs-uri sc-status";
    assert_eq!(read(tomcat, r#""x ""y"" z" 2026-03-01 12:00:00 /a?b 200"#).unwrap(), r#"200 /a?b x ""y"" z"#);
    let cloudfront = "#Fields: date time x-edge-location cs-uri-stem sc-status cs(User-Agent) cs-uri-query";
    let line = "2026-03-01\t12:00:00\tX\t/a%2520b\t000\tx%20y\tc=5%25";
    assert_eq!(read(cloudfront, line).unwrap(), "0 /a%20b?c=5%25 x y");
}

#[test]
fn a_servers_own_messages_are_not_requests() {
    for line in [
        r#"{"level":"error","ts":1772366400.1,"logger":"http.log.error.log0","msg":"refused","request":{"method":"GET","uri":"/a"},"status":502}"#,
        r#"{"level":"debug","ts":1772366400.1,"logger":"http.handlers.reverse_proxy","msg":"upstream roundtrip","request":{"method":"GET","uri":"/a"},"status":200}"#,
        "2026/03/01 12:00:00.100\tERROR\thttp.log.error\trefused\t{\"request\": {\"uri\": \"/a\"}, \"status\": 502}",
        r#"{"level":"info","ts":1772366400.1,"msg":"serving"}"#,
        r#"{"level":50,"time":1772366400000,"msg":"the store failed","status":503}"#,
        r#"{"level":"error","time":1772366400000,"msg":"failed","req":{"url":"/a"},"err":{"status":500}}"#,
        r#"web-1 | 2026/03/01 12:00:00 [error] 7#7: *1 open() "/a" failed, request: "GET /a HTTP/1.1""#,
        "[Sun Mar 01 12:00:00.123456 2026] [core:error] [pid 7] AH00126: Invalid URI",
        "Mar  1 12:00:00 lb haproxy[9]: Server web/a is DOWN, reason: Layer4 timeout",
        "Mar  1 12:00:00 lb haproxy[9]: ::1:5 [01/Mar/2026:12:00:00.000] in/1: SSL handshake failure",
        "::1:5 [01/Mar/2026:12:00:00.000] db db/a 0/0/5007 212 -- 0/0/0/0/3 0/0",
        r#"[2026-03-01T12:00:00.000Z] "- - -" 0 - 9 9 3 - "-" "-" "-" "-" "10.0.0.2:5432""#,
        r#"7f files [01/Mar/2026:12:00:00 +0000] - AmazonS3 1A S3.EXPIRE.OBJECT a "-" - - - 9 - - "-" "-" -"#,
        r#"W0301 12:00:00.123456       7 controller.go:12] Service "a" has no endpoint"#,
        "2026/03/01 12:00:00.100\t\x1b[34mINFO\x1b[0m\tserving initial configuration",
        "2026-03-01T12:00:00Z INF Starting provider",
        "NGINX Ingress controller",
        "  Release:       v1.9.0",
        "[10.0.0.9] [01/Mar/2026:12:00:00 +0000] TCP 200 10 20 0.001",
        r#"{"level":"error","message":"the upstream answered \"GET /a HTTP/1.1\" 502 9"}"#,
    ] {
        assert_eq!(Parser::default().parse(line), Line::Other, "{line}");
    }
}

#[test]
fn a_request_without_a_response_or_a_whole_url_still_counts() {
    let haproxy = |rest| {
        format!("::1:5 [01/Mar/2026:12:00:00.000] in web/a 0/0/0/-1/3 -1 0 - - CH-- 1/1/0/0/0 0/0 {rest}")
    };
    let (whole, cut) = (haproxy(r#""GET /#22a HTTP/1.1""#), haproxy(r#""GET /aaa"#));
    let (whole, cut) = (Entry::parse(&whole).unwrap(), Entry::parse(&cut).unwrap());
    assert_eq!((whole.status, crate::access_log::target::sendable(&whole).unwrap()), (0, "/%22a".into()));
    let traefik =
        r#"::1 - - [01/Mar/2026:12:00:00 +0000] "GET / HTTP/1.1" 0 0 "-" "-" 9 "web@docker" "-" 2ms"#;
    let google = r#"{"httpRequest":{"requestMethod":"GET","requestUrl":"/"},"jsonPayload":{"@type":"type.googleapis.com/google.cloud.loadbalancing.type.LoadBalancerLogEntry"}}"#;
    for line in [traefik, &traefik.replace(" 0 0 ", " - - "), google] {
        assert_eq!(Entry::parse(line).unwrap().status, 0, "{line}");
    }
    assert_eq!((whole.is_cut, cut.is_cut, cut.target), (false, true, None));
}

#[test]
fn fields_in_another_order_are_not_guessed() {
    let status_first = r#"::1 - - [01/Mar/2026:12:00:00 +0000] 200 "GET / HTTP/1.1" 512 "-" "x/1""#;
    assert_eq!(Parser::default().parse(status_first), Line::Unreadable);
}

#[test]
fn what_a_line_lacks_is_absent() {
    let python = Entry::parse(r#"::1 - - [01/Mar/2026 12:00:00] "GET / HTTP/1.1" 200 -"#).unwrap();
    assert_eq!((python.time, python.bytes), (Some(Time { seconds: NOON, zoned: false }), None));
    let timeless = Entry::parse(r#"INFO: 127.0.0.1:5 - "GET /[2026-03-01] HTTP/1.1" 200 OK"#).unwrap();
    assert_eq!((timeless.time, timeless.status), (None, 200));
    let garbage = Entry::parse(r#"::1 - - [01/Mar/2026:12:00:00 +0000] "\x16\x03 \x01" 400 0"#).unwrap();
    assert_eq!((garbage.method, garbage.status), (None, 400));
}

#[test]
fn other_text_is_not_an_entry() {
    let error = r#"2026/03/01 12:00:00 [error] 7#7: open() "/a" failed (2: No such file or directory)"#;
    for line in [error, r#"{"status":"ok"}"#, "{", "a:1\tb:2", r#"said "hello" 200 times"#] {
        assert_eq!(Entry::parse(line), None, "{line}");
    }
}

proptest! {
    #[test]
    fn a_client_cannot_forge_the_status(target in "/[ -~é]{0,40}", agent in "[ -~é\t]{0,40}") {
        let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\t', "\\t");
        let (target, agent) = (escape(&target), escape(&agent));
        let line = format!(r#"::1 - - [01/Mar/2026:12:00:00 +0000] "GET {target} HTTP/1.1" 404 9 "-" "{agent}""#);
        let entry = Entry::parse(&line).unwrap();
        prop_assert_eq!((entry.status, entry.target, entry.agent), (404, Some(target.into()), Some(agent.into())));
    }

    #[test]
    fn a_line_cut_short_never_gives_another_status(which in 0..ONE_REQUEST.len(), length in 0..260_usize) {
        let line: String = ONE_REQUEST[which].1.chars().take(length).collect();
        prop_assert!(Entry::parse(&line).is_none_or(|entry| entry.status == 201));
    }
}
