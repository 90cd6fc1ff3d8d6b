use proptest::prelude::*;

use super::*;

/// 2026-03-01 12:00:00 UTC.
const NOON: f64 = 1_772_366_400.0;

const ONE_REQUEST: [(LogFormat, &str); 11] = [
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
];

#[test]
fn every_format_gives_the_same_request() {
    for (format, line) in ONE_REQUEST {
        let entry = Entry::parse(line).unwrap_or_else(|| panic!("unread: {line}"));
        let expected = Entry {
            format,
            time: Some(Time { seconds: NOON, zoned: true }),
            method: Some("POST".into()),
            target: Some("/a?b=1".into()),
            status: 201,
            bytes: Some(57),
            agent: line.contains("x/1").then(|| "x/1".into()),
        };
        assert_eq!(entry, expected, "{line}");
    }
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
    fn a_line_cut_short_never_gives_another_status(which in 0..ONE_REQUEST.len(), length in 0..200_usize) {
        let line: String = ONE_REQUEST[which].1.chars().take(length).collect();
        prop_assert!(Entry::parse(&line).is_none_or(|entry| entry.status == 201));
    }
}
