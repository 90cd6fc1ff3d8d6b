//! Damaged results, and outputs that cannot be written.

use serde_json::{Value, json};

use crate::released;
use crate::samples::{self, SAMPLES};
use crate::support::{Folder, Plimsoll, Server};

#[test]
fn a_file_that_is_not_a_whole_result_is_refused_and_nothing_is_written() {
    let good = &SAMPLES["run"].files["json"];
    for (contents, words) in [
        (good[..good.floor_char_boundary(good.len() / 2)].to_owned(), "not a whole result"),
        (good.replacen("\"format\": 1", "\"format\": 2", 1), "a later one"),
        (good.replacen("\"kind\": \"run\"", "\"kind\": \"soak\"", 1), "a later one"),
        (good.replacen("HISTF", "MISTF", 1), "histogram is damaged"),
        (SAMPLES["run"].files["html"].clone(), "line 1"),
        ("[".repeat(100_000), "not a whole result"),
        ("{}".to_owned(), "not a result"),
        (String::new(), "not a whole result"),
    ] {
        let folder = Folder::new();
        let args = ["report", &folder.write("r.json", contents), "--html", &folder.path("r.html")];
        Plimsoll::new().args(args).exit().assert_refused(&["r.json", words]);
        assert_eq!(folder.names(), ["r.json"]);
    }
}

#[test]
fn a_result_that_windows_saved_gives_the_same_page() {
    let (folder, sample) = (Folder::new(), &SAMPLES["sweep"]);
    let text = format!("\u{feff}{}\n\n", sample.files["json"]).replace('\n', "\r\n");
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let exit = Plimsoll::new().args(["report", &folder.write("r.json", bytes), "--html", "-"]).exit();
        assert!(exit.stdout == sample.files["html"]);
    }
}

#[test]
fn outputs_that_would_collide_are_refused_before_any_load() {
    let (server, folder) = (Server::ok(), Folder::new());
    let (file, same) = (folder.path("a"), folder.path("./a"));
    for (outputs, words) in [
        (["--json", &file, "--html", &same], "goes there too"),
        (["--csv", "-", "--junit", "/dev/stdout"], "goes there too"),
        (["--json", &file, "--markdown", &folder.path("no/such.md")], "folder does not exist"),
    ] {
        Plimsoll::new().args([server.url()]).args(outputs).exit().assert_refused(&[words]);
    }
    assert_eq!((server.finish().connection_count(), folder.names().len()), (0, 0));

    let saved = folder.write("r.json", &SAMPLES["run"].files["json"]);
    Plimsoll::new().args(["report", &saved, "--html", &saved]).exit().assert_refused(&["inputs"]);
}

/// Puts extreme values of the right types in some of the places.
fn corrupt(value: &mut Value, random: &mut fastrand::Rng) {
    let is_chosen = random.u8(..12) == 0;
    match value {
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(name, _)| *name != "format")
            .for_each(|(_, field)| corrupt(field, random)),
        Value::Array(items) if is_chosen => items.truncate(random.usize(..2)),
        Value::Array(items) => items.iter_mut().for_each(|item| corrupt(item, random)),
        Value::Number(number) if is_chosen && number.is_f64() => {
            *value = json!([0.0, -1.0, 1e-300, 1e300, -1e300, 1e14][random.usize(..6)]);
        }
        Value::Number(_) if is_chosen => *value = json!([0, 1, u32::MAX][random.usize(..3)]),
        Value::Bool(flag) if is_chosen => *flag = !*flag,
        _ => {}
    }
}

#[test]
fn a_result_with_impossible_values_still_gives_every_output() {
    let mut random = fastrand::Rng::with_seed(7);
    for name in released::KINDS {
        let whole: Value =
            serde_json::from_str(&std::fs::read_to_string(released::path(name)).unwrap()).unwrap();
        let corrupted = std::iter::repeat_with(|| {
            let mut json = whole.clone();
            corrupt(&mut json, &mut random);
            // A number too large for its field is refused.
            Some((samples::read(&json)?, json))
        });
        let opened: Vec<_> = corrupted.take(25).flatten().collect();
        assert!(opened.len() >= 15, "{name}");
        for (saved, json) in opened {
            let page = plimsoll_report::html(&saved);
            let mut drawings = page.split("<svg").skip(1).filter_map(|rest| rest.split("</svg>").next());
            assert!(drawings.all(|svg| !svg.contains("NaN") && !svg.contains("=\"inf")), "{name}: {json}");
            roxmltree::Document::parse(&plimsoll_report::junit(&saved)).unwrap();
            let others = [
                plimsoll_report::markdown,
                plimsoll_report::csv::series,
                plimsoll_report::csv::steps,
                plimsoll_report::hdr_log,
            ];
            assert!(others.iter().all(|output| output(&saved).ends_with('\n')));
            assert!(plimsoll_report::text::saved(&saved.result).contains("Trust"));
        }
    }
}
