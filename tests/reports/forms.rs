//! Each output, read back by a parser that we did not write.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::Deserializer;
use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::samples::{self, FORMS, HOSTILE, SAMPLES, SECRET, Sample};
use crate::support::{Folder, assert_within};

fn rows(csv: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn report_makes_every_output_again_byte_for_byte() {
    for (name, sample) in SAMPLES.iter() {
        let folder = Folder::new();
        let again = Sample::of(&["report", &folder.write("saved", &sample.files["json"])]);
        assert_eq!(again.code, Some(0));
        for form in FORMS {
            assert!(again.files[form] == sample.files[form], "the {form} of {name} differs");
        }
        // A study's heading states its goal, which is not saved in its result.
        let body = |summary: &str| summary.split_once("\n\n").unwrap().1.trim().to_owned();
        assert!(sample.summary.contains(&body(&again.summary)), "{}\n{}", sample.summary, again.summary);
    }
}

#[test]
fn no_output_contains_a_credential() {
    assert!(SAMPLES["run"].files["html"].contains("Cookie: ***"));
    for (name, sample) in SAMPLES.iter() {
        for (form, contents) in &sample.files {
            assert!(!contents.contains(SECRET), "the {form} of {name}");
        }
    }
}

#[test]
fn junit_fails_exactly_when_the_command_did() {
    for (name, sample) in SAMPLES.iter() {
        let document = roxmltree::Document::parse(&sample.files["junit"]).unwrap();
        let count = |tag| document.descendants().filter(|node| node.has_tag_name(tag)).count();
        let claimed = |name| document.root_element().attribute(name).unwrap().parse::<usize>().unwrap();
        assert_eq!((claimed("tests"), claimed("failures")), (count("testcase"), count("failure")), "{name}");
        assert_eq!(count("failure") > 0, sample.code != Some(0), "{name}");
    }
    let run = roxmltree::Document::parse(&SAMPLES["run"].files["junit"]).unwrap();
    let failed = run.descendants().filter(|node| node.has_tag_name("failure"));
    assert_eq!(Vec::from_iter(failed.filter_map(|node| node.parent()?.attribute("name"))), ["errors<1%"]);
}

#[test]
fn csv_has_the_metrics_of_the_result() {
    let (run, result) = (&SAMPLES["run"], SAMPLES["run"].json());
    for (form, column) in [("csv", "ok"), ("csv", "failed"), ("steps-csv", "ok"), ("steps-csv", "failed")] {
        let sum: u64 = rows(&run.files[form]).iter().map(|row| row[column].parse::<u64>().unwrap()).sum();
        assert_eq!(sum, result["requests"][column], "{column} in {form}");
    }
    let steps: Vec<_> =
        rows(&SAMPLES["plan"].files["steps-csv"]).into_iter().map(|row| row["kind"].clone()).collect();
    assert_eq!(steps, ["scenario", "page", "request", "request"]);
    for (name, series) in [
        ("capacity", "/trials"),
        ("each", "/scenarios"),
        ("sweep", "/sweep/steps"),
        ("traffic", "/traffic/periods"),
    ] {
        let saved = SAMPLES[name].json().pointer(series).unwrap().as_array().unwrap().len();
        assert!(saved > 1 && rows(&SAMPLES[name].files["csv"]).len() == saved, "{name}");
    }
    assert_eq!(rows(&SAMPLES["failures"].files["csv"])[0]["p99_ms"], "", "what was not measured is not 0");
    let variants: Vec<_> =
        rows(&SAMPLES["compare"].files["csv"]).iter().map(|row| row["variant"].clone()).collect();
    assert!(variants.len() == 8 && variants.contains(&format!("'{HOSTILE}")), "{variants:?}");
}

#[test]
fn the_histogram_log_gives_the_same_latency_interval_by_interval() {
    let (mut all, mut starts) = (Histogram::<u64>::new(3).unwrap(), Vec::new());
    for entry in IntervalLogIterator::new(SAMPLES["run"].files["hdr-log"].as_bytes()) {
        if let LogEntry::Interval(interval) = entry.unwrap()
            && interval.tag().is_none()
        {
            let encoded = BASE64_STANDARD.decode(interval.encoded_histogram()).unwrap();
            all += Deserializer::new().deserialize::<u64, _>(&mut &encoded[..]).unwrap();
            starts.push(interval.start_timestamp().as_secs());
        }
    }
    let latency = &SAMPLES["run"].json()["latency_ms"];
    assert_eq!(all.len(), latency["count"]);
    assert_within(all.max() as f64 / 1e6 / latency["max"].as_f64().unwrap(), 0.997..1.003);
    assert!(starts.len() >= 2 && starts.is_sorted_by(|a, b| a < b), "{starts:?}");
}

#[test]
fn markdown_shows_untrusted_text_as_text() {
    for (name, sample) in SAMPLES.iter() {
        let mut shown = String::new();
        for event in Parser::new_ext(&sample.files["markdown"], Options::ENABLE_TABLES) {
            match event {
                Event::Text(text) | Event::Code(text) => shown += &text,
                Event::Html(html) => {
                    assert!(html.starts_with("<details><summary>") || html.trim() == "</details>", "{html}")
                }
                Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                    panic!("{name}: {event:?}")
                }
                _ => {}
            }
        }
        assert!(
            shown.contains(HOSTILE) || !["run", "plan", "each", "compare"].contains(name),
            "{name}: {shown}"
        );
    }
}

#[test]
fn the_page_of_a_long_run_stays_small() {
    for hours in [1, 24] {
        let (mut result, mut random) = (SAMPLES["run"].json(), fastrand::Rng::with_seed(hours));
        let mut saved = samples::read(&result).unwrap();
        let moments = (0..600).map(|at| json!({"at": at * 6 * hours, "seconds": 6 * hours}));
        let mut tier = |number| json!({"name": format!("tier {number}"), "series": Vec::from_iter((0..600).map(|_| json!({"cpu": random.f64()})))});
        result["stack"] = json!({"hosts": [{"series": Vec::from_iter(moments), "tiers": Vec::from_iter((0..8).map(&mut tier))}]});
        saved.result = samples::read(&result).unwrap().result;
        let plimsoll_model::result::AnyResult::Run(run) = &mut saved.result else { panic!("it is a run") };
        let first = run.measurement.series[0].clone();
        let second = |at| {
            let [p50_ms, p90_ms, p99_ms, max_ms] =
                [1.0, 10.0, 100.0, 1e3].map(|ms| Some(ms * (1.0 + random.f64())));
            let [ok, failed, in_flight] = [1_000_000, 10_000, 5_000].map(|most| random.u64(..most));
            plimsoll_model::result::Second {
                at: at as f64,
                ok,
                failed,
                in_flight,
                p50_ms,
                p90_ms,
                p99_ms,
                max_ms,
                ..first.clone()
            }
        };
        run.measurement.series = (0..hours * 3_600).map(second).collect();
        let page = plimsoll_report::html(&saved);
        assert!(page.contains("tier 7") && page.contains("Each point covers"));
        assert_within(page.len(), ..1_000_000);
        eprintln!("{hours} h: {} bytes", page.len());
    }
}
