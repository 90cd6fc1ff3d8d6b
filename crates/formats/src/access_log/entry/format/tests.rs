use proptest::prelude::*;

use crate::access_log::{Entry, Format, Line, Parser};

/// 2026-03-01 12:00:00.250 UTC.
const TIME: f64 = 1_772_366_400.25;

fn read<'a>(format: &str, line: &'a str) -> Option<Entry<'a>> {
    let format: Format = format.parse().unwrap_or_else(|invalid| panic!("{format}: {invalid}"));
    if let Line::Request(entry) = Parser::new(Some(&format)).parse(line) { Some(entry) } else { None }
}

#[test]
fn every_notation_gives_the_same_request() {
    for (format, line) in [
        ("$msec|$status|$request|$body_bytes_sent", "1772366400.250|201|POST /a?b=1 HTTP/1.1|57"),
        (
            "log_format timed '$upstream_status $status ' # why\n  \"\\\"$request\\\" \"\n '${bytes_sent}B\\t$msec $x';",
            "502, 504 : 200 201 \"POST /a?b=1 HTTP/1.1\" 57B\t1772366400.250",
        ),
        (
            r#"log_format j escape=json '{"t":$msec,"m":"$request_method","u":"$scheme://$host$uri$is_args$args","s":$status,"b":$bytes_sent}';"#,
            r#"{"t":1772366400.250,"m":"POST","u":"http://a.test/a?b=1","s":201,"b":57}"#,
        ),
        (
            "'$time_iso8601 $request_method ' '$uri $args $status $bytes_sent';",
            "web-1 | 2026-03-01T13:00:00.250+01:00 POST /a b=1 201 57",
        ),
        (
            r#""$msec" "$request" "$status" "$bytes_sent""#,
            r#""1772366400.250" "POST /a?b=1 HTTP/1.1" "201" "57""#,
        ),
        (
            "LogFormat \"%v:%p %s %>s %{msec}t %t \\\n\\\"%r\\\" %!200,304{Referer}i %^FB 9%% %O\" mine",
            r#"a.test:80 302 201 1772366400250 [01/Mar/2026:12:00:00 +0000] "POST /a?b=1 HTTP/1.1" - 3 9% 57"#,
        ),
        (
            r#"CustomLog "/var/log/a b.log" "[%{%a %d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %m %U%q %>s %b" env=x"#,
            "[Sun 01/Mar/2026 07:00:00.250 -0500] POST /a?b=1 201 57",
        ),
        (r#""%{begin:usec}t \"%r\" %s %B" mine"#, r#"1772366400250000 "POST /a?b=1 HTTP/1.1" 201 57"#),
        (
            r#"%{%F %T}t,%{usec_frac}t \"%r\" %s %B"#,
            r#"2026-03-01 12:00:00,250000 "POST /a?b=1 HTTP/1.1" 201 57"#,
        ),
        (
            "$remote_addr $request $a $msec $status $bytes_sent",
            "::1 POST /a?b=1 HTTP/1.1 x y 1772366400.250 201 57",
        ),
        ("%u %r %D %{msec}t %>s %b", "ann POST /a?b=1 HTTP/2.0 9 1772366400250 201 57"),
        ("$a $b $msec $request $status $bytes_sent $c", "1772366400.250 POST /a?b=1 HTTP/1.1 201 57"),
        (
            "$a $request_method $request_uri $status $bytes_sent $msec",
            "GET POST /a?b=1 201 57 1772366400.250",
        ),
        ("#Fields: timestamp cs-method cs-uri sc-status sc-bytes", "1772366400.250\tPOST\t/a?b=1\t201\t57"),
    ] {
        let entry = read(format, line).unwrap_or_else(|| panic!("{format} does not read {line}"));
        assert_eq!(
            (entry.time.map(|time| time.seconds), entry.method.as_deref(), entry.target.as_deref()),
            (Some(TIME), Some("POST"), Some("/a?b=1")),
            "{format}"
        );
        assert_eq!((entry.status, entry.bytes), (201, Some(57)), "{format}");
    }
}

#[test]
fn no_other_format_is_tried() {
    let line = r#"::1 - - [01/Mar/2026:12:00:00 +0000] "GET / HTTP/1.1" 200 1"#;
    assert_eq!((read("$msec $status", line), read("combined", line)), (None, None));
    assert!(read("common", line).is_some());
}

#[test]
fn a_format_that_cannot_work_is_refused() {
    for (format, words) in [
        (" -  [] \"\"", "single quotes"),
        ("main", "no variable"),
        ("$time_local $request", "no status"),
        ("#Fields: date time", "no status"),
        ("log_format main '$status", "not closed"),
        ("$status\n$request", "line break"),
        ("%>s %{Referer", "%{Referer is not"),
        ("%>s %{%c}t", "%c cannot be read"),
    ] {
        let error = format.parse::<Format>().unwrap_err().to_string();
        assert!(error.contains(words), "{format}: {error}");
    }
}

proptest! {
    #[test]
    fn values_are_found_in_any_order_between_any_separators(
        values in Just(vec![
            ("$remote_addr", "10.0.0.9"),
            ("$request", "POST /a?b=1 HTTP/1.1"),
            ("$status", "201"),
            ("$bytes_sent", "57"),
            ("$time_local", "01/Mar/2026:12:00:00 +0000"),
            ("$request_length", "404"),
            ("$upstream_status", "502, 200"),
            ("$remote_user", "-"),
        ]).prop_shuffle(),
        separator in prop::sample::select(vec![" ", "\t", "|", " - ", "\" \""]),
    ) {
        let (names, texts): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let line = texts.join(separator);
        let entry = read(&names.join(separator), &line).unwrap();
        prop_assert_eq!((entry.status, entry.bytes, entry.target.as_deref()), (201, Some(57), Some("/a?b=1")));
    }

    #[test]
    fn no_format_or_line_panics(format in r#"(log_format |LogFormat )?([ é"'\\;#{}%$^>a-z]|\$status|%>s|%\{|\}t){0,12}"#, line in "[ -~é]{0,20}") {
        if let Ok(format) = format.parse::<Format>() {
            Parser::new(Some(&format)).parse(&line);
        }
    }

    #[test]
    fn a_client_cannot_forge_the_status(agent in r#"([ "\\a]|200){0,12}"#) {
        let line = format!(r#""{}" 404 "x""#, agent.replace('\\', "\\\\").replace('"', "\\\""));
        prop_assert_eq!(read(r#""%{User-Agent}i" %>s "%v""#, &line).map(|entry| entry.status), Some(404));
    }
}
