//! The terminal, the HTML page and the Markdown say the same about a result.

use plimsoll_model::result::{AnyResult, Finding, SavedResult, Trust};
use pulldown_cmark::{Event, Options, Parser};
use serde_json::{Value, json};

use crate::released;
use crate::samples::{self, SAMPLES};

/// The Markdown's headline, and the text of each form without its markup.
fn plain_forms(saved: &SavedResult) -> (String, [String; 3]) {
    let spaced = |text: &str| text.replace('\u{200b}', "").split_whitespace().collect::<Vec<_>>().join(" ");
    let from_markdown = |source: &str| {
        let pieces = Parser::new_ext(source, Options::ENABLE_TABLES).map(|event| match event {
            Event::Text(text) | Event::Code(text) => text.to_string(),
            _ => " ".to_owned(),
        });
        spaced(&pieces.collect::<String>())
    };
    let (markdown, html) = (plimsoll_report::markdown(saved), plimsoll_report::html(saved));
    let main = html.split_once("<main>").unwrap().1.split_once("</main>").unwrap().0;
    let main =
        Vec::from_iter(main.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)));
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
    let page = entities.iter().fold(main.join(" "), |text, (entity, plain)| text.replace(entity, plain));
    let terminal = anstream::adapter::strip_str(&plimsoll_report::text::saved(&saved.result)).to_string();
    (
        from_markdown(markdown.lines().next().unwrap()),
        [spaced(&terminal), spaced(&page), from_markdown(&markdown)],
    )
}

/// A comparison shows its variants' findings, and in a terminal only those that cast doubt.
fn findings(result: &AnyResult) -> Vec<&Finding> {
    let AnyResult::Compare(result) = result else { return result.verdict().findings.iter().collect() };
    let doubted = result.variants.iter().filter(|variant| variant.verdict.trust != Trust::Good);
    doubted
        .take(1)
        .flat_map(|variant| &variant.verdict.findings)
        .filter(|each| each.id.is_about_trust())
        .collect()
}

/// Returns the headline.
fn assert_agreement(name: &str, json: &Value) -> String {
    let saved = samples::read(json).unwrap();
    let (headline, forms) = plain_forms(&saved);
    assert!(headline.ends_with('.'), "{name}: {headline}");
    let trust = saved.result.verdict().trust;
    let evidence = findings(&saved.result).into_iter().map(|finding| finding.evidence.clone());
    for expected in [headline.clone(), format!("Trust {trust}")].into_iter().chain(evidence) {
        for form in &forms {
            let is_there = form.replace([' ', ':'], "").contains(&expected.replace([' ', ':'], ""));
            assert!(is_there, "{name}: {expected:?} is not in {form}");
        }
    }
    headline
}

#[test]
fn every_form_has_the_same_headline_trust_and_findings() {
    for (name, sample) in SAMPLES.iter() {
        assert_agreement(name, &sample.json());
    }
}

#[test]
fn no_form_of_an_invalid_result_opens_with_a_rate() {
    let finding = json!({
        "id": "process-died", "subject": "nginx", "confirmed": false,
        "evidence": "nginx died after 1 s.", "advice": "Read its log.",
    });
    let invalid = json!({"trust": "invalid", "bottleneck": null, "findings": [finding]});
    for kind in released::KINDS {
        let mut json: Value = serde_json::from_slice(&std::fs::read(released::path(kind)).unwrap()).unwrap();
        let valid = assert_agreement(kind, &json);
        json["verdict"] = invalid.clone();
        for variant in json.get_mut("variants").and_then(Value::as_array_mut).into_iter().flatten() {
            variant["verdict"] = invalid.clone();
        }
        let headline = assert_agreement(kind, &json);
        // A log's peak is a count of its lines, and not a measurement of the server.
        let has_no_rate = headline != valid && !headline.contains(char::is_numeric);
        assert!(has_no_rate || kind == "traffic", "{kind}: {headline}");
    }
}
