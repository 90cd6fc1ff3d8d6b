//! Each kind of page, in a real browser.

use plimsoll_model::show;
use serde_json::{Value, json};

use crate::accounting;
use crate::chromium::Chromium;
use crate::samples::{HOSTILE, SAMPLES};
use crate::support::{Folder, wait_until};

const CURVE: &str = "Throughput and latency against load";

/// What the headline must say, and charts that must be there.
fn expected(name: &str, result: &Value) -> (String, &'static [&'static str]) {
    let number = |pointer| show::number(result.pointer(pointer).and_then(Value::as_f64).unwrap());
    match name {
        "run" => (
            format!("handled {} req/s", number("/requests/ok_per_second")),
            &["Second by second", "By percentile"],
        ),
        "plan" => {
            (format!("{} iterations/s", number("/iterations/ok_per_second")), &["Latency of each step"])
        }
        "failures" => {
            (format!("{} failed with status 503", result["requests"]["failed"]), &["Second by second"])
        }
        "unanswered" => ("No request got a response: 2 still waiting".to_owned(), &[]),
        "refused" => ("refused".to_owned(), &[]),
        // A busy machine may keep a search from finding a capacity.
        "capacity" if result["capacity"]["per_second"].is_null() => ("No ".to_owned(), &["Trial by trial"]),
        "capacity" => (format!("{} req/s", number("/capacity/per_second")), &[CURVE, "Trial by trial"]),
        "each" => ("No capacity was found for".to_owned(), &[]),
        "sweep" => (format!("{} req/s", number("/sweep/peak_per_second")), &[CURVE]),
        "compare" => (HOSTILE.to_owned(), &["Throughput at 2 users", "Throughput against the baseline"]),
        "watch" => (" sh".to_owned(), &["Second by second"]),
        "traffic" => ("peaked at 21 req/s".to_owned(), &["Rate over time", "Top routes"]),
        _ => panic!("say what the page of {name} must show"),
    }
}

fn resize(browser: &mut Chromium, width: u32) {
    let metrics = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", metrics);
}

/// Each figure shows one drawing, whose text is within it and large enough to read; and nothing scrolls sideways.
const LAYOUT_FAULTS: &str = "
    document.querySelectorAll('details').forEach(details => details.open = true);
    [...document.querySelectorAll('figure')].flatMap(figure => {
        const shown = [...figure.querySelectorAll('.chart')].filter(chart => chart.checkVisibility());
        if (shown.length != 1) return [`${shown.length} drawings`];
        const frame = shown[0].getBoundingClientRect();
        return [...shown[0].querySelectorAll('text')].filter(text => {
            const box = text.getBoundingClientRect();
            return box.left < frame.left - 12 || box.right > frame.right + 12 || box.height < 9;
        }).map(text => text.textContent);
    }).concat(document.documentElement.scrollWidth > innerWidth ? ['the page is too wide'] : [])";

#[test]
#[ignore = "needs Chromium"]
fn each_page_shows_its_result_at_any_width_with_no_error_and_no_request() {
    let (mut browser, folder) = (Chromium::start(), Folder::new());
    browser.open(&folder.write("control.html", "<img src='missing.png'><script>missing()</script>"));
    wait_until("a faulty page is noticed", || browser.evaluate("1") == 1 && browser.errors().len() >= 3);

    for (name, sample) in SAMPLES.iter() {
        browser.open(&folder.write(&format!("{name}.html"), &sample.files["html"]));
        let (result, headline) = (sample.json(), browser.texts("h1").concat());
        let (words, charts) = expected(name, &result);
        assert!(headline.contains(&words), "{name}: {headline:?} lacks {words:?}");
        let trust = format!("Trust: {}", result["verdict"]["trust"].as_str().unwrap());
        assert_eq!(browser.texts(".alerts b")[0], trust, "{name}");
        let titles = browser.texts("figcaption h3");
        assert!(charts.iter().all(|chart| titles.iter().any(|title| title == chart)), "{name}: {titles:?}");
        assert_eq!(browser.texts("h2").last().unwrap(), "How to reproduce");
        assert!(browser.texts("pre").last().unwrap().starts_with("plimsoll "));
        assert_eq!(browser.texts("img, i, a, iframe"), [""; 0], "{name}: untrusted text became markup");
        for width in [360, 640, 1_200] {
            resize(&mut browser, width);
            assert_eq!(browser.evaluate(LAYOUT_FAULTS), json!([]), "{name} at {width} px");
        }
        assert_eq!(browser.errors(), [&Value::Null; 0], "{name}");
    }
}

/// The texts of the first drawing with boxes that touch another text.
const OVERLAPS: &str = "
    (() => {
        const drawing = [...document.querySelectorAll('.chart:has(.box)')].find(chart => chart.checkVisibility());
        const texts = [...drawing.querySelectorAll('text')];
        const touch = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 2 && b.top < a.bottom - 2;
        return texts.filter(text => texts.some(other =>
            other != text && touch(text.getBoundingClientRect(), other.getBoundingClientRect())
        )).map(text => text.textContent);
    })()";

#[test]
#[ignore = "needs Chromium"]
fn the_drawing_of_a_stack_fits_any_width_and_nothing_overlaps() {
    let (mut browser, folder) = (Chromium::start(), Folder::new());
    browser.open(&folder.write("stack.html", plimsoll_report::html(&accounting::with_stack("run"))));
    for width in [360, 640, 1_200] {
        resize(&mut browser, width);
        for faults in [LAYOUT_FAULTS, OVERLAPS] {
            assert_eq!(browser.evaluate(faults), json!([]), "at {width} px");
        }
    }
    assert_eq!(browser.texts("img"), [""; 0], "a tier's name became markup");
    assert_eq!(browser.errors(), [&Value::Null; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_chart_can_be_read_saved_darkened_and_printed() {
    let (mut browser, folder, sample) = (Chromium::start(), Folder::new(), &SAMPLES["sweep"]);
    resize(&mut browser, 1_200);
    browser.open(&folder.write("sweep.html", &sample.files["html"]));
    assert!(browser.texts(".facts dd").iter().any(|fact| fact.contains(HOSTILE)));

    let corner = browser.evaluate("document.querySelector('.drawing').getBoundingClientRect().toJSON()");
    let [x, y] = [corner["right"].as_f64().unwrap() - 20.0, corner["top"].as_f64().unwrap() + 60.0];
    browser.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y}));
    wait_until("a tooltip is shown", || !browser.texts(".tooltip").is_empty());
    let rate = sample.json()["sweep"]["steps"][2]["figures"]["ok_per_second"].as_f64().unwrap();
    let tooltip = browser.texts(".tooltip").concat();
    assert!(
        tooltip.starts_with("4 users") && tooltip.contains(&format!("{}/s", show::number(rate))),
        "{tooltip}"
    );

    browser.call("Page.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": folder.root()}));
    for (button, extension) in ["svg", "png"].into_iter().enumerate() {
        let click = format!("document.querySelectorAll('.save button')[{button}].click()");
        browser.call("Runtime.evaluate", json!({"expression": click, "userGesture": true}));
        wait_until("the picture is saved", || folder.names().iter().any(|name| name.ends_with(extension)));
    }
    let name = "throughput-and-latency-against-load";
    assert!(folder.read(&format!("{name}.png")).contains("PNG"));
    let saved = folder.read(&format!("{name}.svg"));
    let picture = roxmltree::Document::parse(&saved).unwrap();
    assert!(picture.descendants().any(|node| node.text() == Some("Throughput (req/s)")));
    assert!(
        saved.contains("stroke=\"rgb(11, 114, 185)\"") && !saved.contains("var("),
        "it needs no style sheet"
    );

    let mut background = |media| {
        let dark = json!({"media": media, "features": [{"name": "prefers-color-scheme", "value": "dark"}]});
        browser.call("Emulation.setEmulatedMedia", dark);
        assert_eq!(browser.evaluate(LAYOUT_FAULTS), json!([]), "on {media}");
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    };
    assert_eq!([background("screen"), background("print")], ["rgb(16, 21, 27)", "rgb(255, 255, 255)"]);
    assert_eq!(browser.errors(), [&Value::Null; 0]);
}
