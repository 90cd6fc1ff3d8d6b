//! Whole logs, from files.

use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use plimsoll_model::result::{LeftOut, Traffic, WrittenPlan};
use serde_json::Value;
use tempfile::TempDir;

use super::*;

fn line(second: u32, request: &str, status: u16) -> String {
    let (minute, second) = (second / 60, second % 60);
    format!("::1 - - [01/Mar/2026:12:{minute:02}:{second:02} +0000] \"{request} HTTP/1.1\" {status} 10\n")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn with_files<T>(contents: &[impl AsRef<[u8]>], read: impl FnOnce(&[PathBuf]) -> T) -> T {
    let folder = TempDir::new().unwrap();
    let paths: Vec<_> = (0..contents.len()).map(|at| folder.path().join(format!("{at}.log"))).collect();
    paths.iter().zip(contents).for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    read(&paths)
}

fn source(paths: &[PathBuf]) -> Source<'_> {
    Source { paths, ..Source::default() }
}

fn traffic(contents: &[impl AsRef<[u8]>]) -> Result<Traffic, String> {
    let survey = with_files(contents, |paths| Survey::read(source(paths), None));
    survey.map(|survey| survey.traffic).map_err(|invalid| invalid.to_string())
}

/// Each step as `get /path` with its weight, read back as YAML.
fn plan(log: &str, max_urls: usize) -> (Vec<(String, u64)>, WrittenPlan) {
    let options = PlanOptions { file: String::new(), base: None, max_urls, keep_secrets: false };
    let (text, written) =
        with_files(&[log], |paths| Survey::read(source(paths), Some(options))).unwrap().plan.unwrap();
    let plan: Value = serde_saphyr::from_str(&text).unwrap();
    let step = |number| {
        let scenario = &plan["scenarios"][format!("url-{number}")];
        let (key, target) =
            scenario["steps"][0].as_object().unwrap().iter().find(|(_, value)| value.is_string()).unwrap();
        (format!("{key} {}", target.as_str().unwrap()), scenario["weight"].as_u64().unwrap())
    };
    ((1..=written.urls).map(step).collect(), written)
}

fn small_log() -> String {
    [
        line(61, "GET /a/1", 200),
        line(0, "GET /a/2?x=1", 200),
        line(61, "POST /a/3", 500),
        line(179, "GET /a/4", 200),
        line(62, "GET /s.css", 304),
    ]
    .concat()
}

#[test]
fn adds_up_unordered_lines() {
    let Traffic { requests, rates, mix, .. } = traffic(&[small_log()]).unwrap();
    assert_eq!((requests, rates.seconds, rates.peak_per_second, rates.peak_per_minute), (5, 180, 2, 3));
    assert_eq!(
        [rates.peak_second_at, rates.peak_minute_at],
        ["2026-03-01T12:01:01Z", "2026-03-01T12:01:00Z"]
    );
    assert_eq!(
        (rates.peak_to_mean.round(), (rates.peak_minute_to_mean.unwrap() * 10.0).round()),
        (72.0, 18.0)
    );
    assert_eq!((mix.methods["GET"], mix.methods["POST"], mix.assets, mix.bytes), (4, 1, 1, Some(50)));
    assert_eq!((&*mix.routes[0].pattern, mix.routes[0].requests, mix.routes.len()), ("/a/{id}", 2, 4));
}

#[test]
fn rare_routes_are_counted_by_their_section() {
    let request = |n: u32| match n % 4 {
        0 => "GET /blog/".to_owned(),
        1 => "GET /".to_owned(),
        _ => format!("GET /blog/post-{n}"),
    };
    let traffic = traffic(&[(0..4_000).map(|n| line(0, &request(n), 200)).collect::<String>()]).unwrap();
    let routes: Vec<_> = traffic.mix.routes.iter().map(|route| (&*route.pattern, route.requests)).collect();
    assert_eq!(routes, [("/blog/*", 2_000), ("/", 1_000), ("/blog/", 1_000)]);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let log = small_log();
    let (first, second) = log.as_bytes().split_at(log.find('\n').unwrap() + 1);
    let utf16: Vec<u8> = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let metrics = |traffic| Traffic { files: Vec::new(), ..traffic };
    for files in [
        vec![format!("\u{feff}{}", log.replace('\n', "\r\n\r\n").trim_end()).into_bytes()],
        vec![gzip(&utf16)],
        vec![[gzip(first), gzip(second)].concat()],
        vec![gzip(second), Vec::new(), first.to_vec()],
    ] {
        assert_eq!(traffic(&files).map(metrics), traffic(&[&log]).map(metrics));
    }
}

#[test]
fn unreadable_lines_are_counted_and_shown_without_their_secrets() {
    let others = "\r\nGET /in?t=hunter2\r\n::1 - - [31/Feb/2026:12:00:00 +0000] \"GET / HTTP/1.1\" 200 1\n";
    let traffic = traffic(&[small_log() + others + &"{\"Authorization\": \"hunter2\"}\n".repeat(9)]).unwrap();
    assert_eq!((traffic.requests, traffic.unreadable_lines), (5, 11));
    let examples = &traffic.files[0].examples;
    assert_eq!(examples.iter().map(|example| example.line).collect::<Vec<_>>(), [7, 8, 9, 10, 11]);
    assert_eq!((&*examples[0].text, &*examples[1].reason), ("GET /in?***", "has no time that can be read"));
    assert!(!format!("{traffic:?}").contains("hunter2"));
}

#[test]
fn a_line_beyond_the_limit_is_named_whether_or_not_it_can_be_read() {
    let long = "x".repeat(lines::MAX_LINE_LENGTH);
    let log = format!("time:1772366400\tstatus:200\tmethod:GET\turi:/{long}\n")
        + &line(0, &format!("GET /{long}"), 200);
    let Traffic { requests, mix, files, .. } = traffic(&[log]).unwrap();
    assert_eq!((requests, files[0].cut_lines, mix.routes.len()), (1, 1, 0));
    assert_eq!(files[0].examples[0].reason, "is longer than 256 KiB");
}

#[test]
fn a_gzip_file_cut_short_gives_what_it_has_and_says_so() {
    let log: String = (0..3_000).map(|n| line(n, &format!("GET /{}", n * 7_919), 200)).collect();
    let packed = gzip(log.as_bytes());
    let traffic = traffic(&[&packed[..packed.len() / 2]]).unwrap();
    assert!((1_000..2_000).contains(&traffic.requests) && traffic.files[0].damage.is_some());
    assert_eq!(traffic.unreadable_lines, 0);
}

#[test]
fn what_is_not_a_log_is_refused_with_the_reason() {
    for (bytes, words) in [
        (b"\n\n".to_vec(), "the log is empty"),
        (
            b"\nhello\n".to_vec(),
            "0.log:2: no line can be read; this one is not a request in a known format: hello",
        ),
        (b"a;b\n".to_vec(), "--log-format"),
        (b"[\n{\n".to_vec(), "jq -c"),
        (b"2026/03/01 12:00:00 [error] 7#7: no\n".to_vec(), "not the error log"),
        (b"\x28\xb5\x2f\xfd....".to_vec(), "zstdcat"),
        (b"\x1f\x8bnot really".to_vec(), "it is damaged"),
        (gzip(&[b'x'; 100_000]).repeat(10_000), "there is no request in its first 16 MB"),
    ] {
        let error = traffic(&[bytes]).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    let twice = with_files(&[small_log()], |paths| Survey::read(source(&[paths, paths].concat()), None));
    assert!(twice.is_err_and(|invalid| invalid.cause.contains("given twice")));
}

/// Two equal requests per second, in these seconds.
fn part(seconds: std::ops::Range<u32>) -> String {
    seconds.map(|second| line(second, "GET /", 200).repeat(2)).collect()
}

#[test]
fn copies_and_parts_of_one_log_count_once() {
    let (whole, text) = (part(0..10), |text: String| text.into_bytes());
    let reversed: String = whole.split_inclusive('\n').rev().collect();
    let half_second = line(5, "GET /", 200);
    for files in [
        vec![text(whole.clone()), gzip(whole.as_bytes()), text(whole.replace('\n', "\r\n"))],
        vec![text(part(0..4)), text(whole.clone())],
        vec![text(part(3..6)), text(whole.clone()), text(part(0..1))],
        vec![text(part(4..10)), text(part(0..7))],
        vec![text(part(0..5) + &half_second), text(part(2..8)), text(half_second.clone() + &part(6..10))],
        vec![text(part(0..4) + "::1 - - [01/Ma"), text(whole.clone())],
        vec![text(whole.trim_end().to_owned()), text(whole.clone())],
        vec![text(part(5..10) + &part(0..5)), text(part(0..5)), text(whole.clone())],
        vec![text(whole.clone()), text(reversed)],
    ] {
        for files in [files.clone(), files.into_iter().rev().collect()] {
            let traffic = traffic(&files).unwrap();
            assert_eq!((traffic.requests, traffic.rates.peak_per_second), (20, 2), "{:#?}", traffic.files);
            assert!(traffic.files.iter().any(|file| file.overlap.is_some()));
        }
    }
}

#[test]
fn equal_lines_of_different_logs_all_count() {
    let server = |path| part(0..3) + &line(3, path, 200) + &part(4..6);
    let two_servers = traffic(&[server("GET /a"), server("GET /b")]).unwrap();
    assert_eq!((two_servers.requests, two_servers.rates.peak_per_second), (22, 4));
    assert_eq!(two_servers.files[1].concurrent_with.as_ref(), Some(&two_servers.files[0].name));

    let rotated_within_a_second = traffic(&[part(5..10), part(0..6)]).unwrap();
    assert_eq!(
        (rotated_within_a_second.requests, &rotated_within_a_second.files[1].concurrent_with),
        (22, &None)
    );
    assert!(
        two_servers.files.iter().chain(&rotated_within_a_second.files).all(|file| file.overlap.is_none())
    );
}

#[test]
fn lines_in_common_that_prove_no_copy_are_counted_and_reported() {
    let shared = |files: &[String]| traffic(files).unwrap().files.pop().unwrap().shared.map(|it| it.requests);
    assert_eq!(shared(&[part(0..100).repeat(2)]), Some(200));
    assert_eq!(shared(&[part(0..100), part(10..20) + &part(30..40)]), Some(40));
    assert_eq!((shared(&[part(0..6), part(5..7)]), shared(&[part(0..9), part(0..9)])), (None, None));
}

#[test]
fn a_window_includes_its_start_and_not_its_end() {
    let window =
        Window { from: Time::parse("2026-03-01 12:01:01"), until: Time::parse("2026-03-01T13:01:02+01:00") };
    let traffic = with_files(&[small_log()], |paths| Survey::read(Source { window, ..source(paths) }, None))
        .unwrap()
        .traffic;
    assert_eq!((traffic.requests, traffic.files[0].outside_window), (2, 3));
}

#[test]
fn a_plan_has_the_reads_that_the_server_accepted() {
    let log = [
        line(0, "GET /a?token=one", 200).repeat(3),
        line(0, "GET /a?token=two", 503),
        line(0, r#"HEAD /b?${x}\":#"#, 200).repeat(2),
        line(0, "GET /c;jsessionid=one?d", 200),
        line(0, "DELETE /a", 200),
        line(0, "GET /.env", 404).repeat(2),
        line(0, "GET //other.test/", 200).repeat(3),
    ];
    let (steps, written) = plan(&log.concat(), 10);
    let wanted = [("get /a?token=***", 4), ("head /b?$${x}%22:", 2), ("get /c;jsessionid=***?d", 1)];
    assert_eq!(steps, wanted.map(|(step, weight)| (step.to_owned(), weight)));
    assert_eq!(written.left_out, LeftOut { method: 1, status: 2, unusable: 3 });
    assert_eq!((written.requests, written.sampled, written.masked_urls), (7, 0, 2));
}

#[test]
fn a_plan_keeps_the_weight_of_urls_too_many_to_list() {
    let request = |n: u32| match n % 10 {
        0..4 => "GET /".to_owned(),
        4..9 => format!("GET /item/{n}"),
        _ => format!("GET /search?q={n}"),
    };
    let (steps, written) = plan(&(0..50_000).map(|n| line(0, &request(n), 200)).collect::<String>(), 101);
    assert_eq!((&steps[0], written.urls, written.sampled), (&("get /".to_owned(), 20_000), 101, 30_000));
    let weight = |start| {
        steps.iter().filter(|(step, _)| step.starts_with(start)).map(|(_, weight)| weight).sum::<u64>()
    };
    assert_eq!(weight("get /"), 50_000);
    assert!(weight("get /search").abs_diff(5_000) <= 500);
    let runs = steps[1..].chunk_by(|a, b| a.0[..7] == b.0[..7]);
    assert!(runs.count() > 10, "the routes are interleaved");
}

fn replayed(replay: &Replay) -> Vec<String> {
    replay
        .iter()
        .map(|one| format!("{} {} {}", one.offset.as_millis(), one.method.as_str(), one.target))
        .collect()
}

#[test]
fn a_replay_is_in_order_with_each_second_spread_evenly() {
    let exact = |time, path| format!("time:2026-03-01T12:00:{time}Z\tmethod:GET\turi:{path}\tstatus:200\n");
    let logs = [
        [line(7, "GET /last", 404), line(5, "GET /a", 200), line(5, "POST /p", 200), line(5, "HEAD /b", 200)]
            .concat(),
        [exact("06.000", "/x"), exact("06.000", "/y"), exact("05.300", "/z")].concat(),
        [line(5, "GET /a", 200), line(5, "GET /c", 200), line(5, "OPTIONS *", 200)].concat(),
    ];
    let replay = with_files(&logs, |paths| Replay::read(source(paths), &[])).unwrap();
    assert_eq!(
        replayed(&replay),
        [
            "0 GET /a",
            "250 HEAD /b",
            "300 GET /z",
            "500 GET /a",
            "750 GET /c",
            "1000 GET /x",
            "1000 GET /y",
            "2000 GET /last"
        ]
    );
    assert_eq!(replay.left_out, LeftOut { method: 1, status: 0, unusable: 1 });
    assert_eq!((replay.span().as_secs(), replay.get(7).unwrap().status), (2, 404));
}

#[test]
fn a_replay_has_other_methods_only_when_asked_and_a_limit_of_size() {
    with_files(&[small_log()], |paths| {
        let read = |method: &str| Replay::read(source(paths), &[method.parse().unwrap()]);
        assert_eq!(replayed(&read("post").unwrap()), ["0 POST /a/3"]);
        assert!(read("PUT").unwrap_err().cause.contains("no PUT request"));
        let too_large = Replay::read_within(200, source(paths), &[]).unwrap_err();
        assert!(
            too_large.cause.contains("200 B of memory, which the first 2 requests filled"),
            "{too_large}"
        );
    });
}
