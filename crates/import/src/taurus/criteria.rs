//! The criteria of `passfail`. Each says when a test has failed.

use std::sync::LazyLock;

use regex::Regex;

use super::config::Config;
use super::keys::{Section, report_unread};
use super::value::Value;
use crate::remarks::Remarks;

/// `subject of label>threshold for time, action`, with any words that Taurus does not read after the time or the action.
static SHORT_FORM: LazyLock<Regex> = LazyLock::new(|| {
    crate::regexes::pattern(concat!(
        r"^([\w?*.-]+)(?:\s+(?:of|for)\s+(.+?))?\s*([<>=]+)\s*([^\s,<>=]+)",
        r"(?:\s+(for|within|over)\s+([^\s,]+))?(\s[^,<>=]*)?",
        r"(?:,\s*(?:(stop|continue)(?:\s+as\s+(failed|non-failed))?([^<>=]*))?)?$",
    ))
});

pub(super) struct Criterion {
    pub place: String,
    /// The execution that it is about, unless it is about all.
    pub execution: Option<usize>,
    pub subject: String,
    pub label: String,
    pub operator: String,
    pub threshold: String,
    pub logic: String,
    pub timeframe: String,
    pub stops: bool,
    pub fails: bool,
}

pub(super) fn read(config: &Config, remarks: &mut Remarks) -> Vec<Criterion> {
    let started = config.local_modules("reporting").chain(config.local_modules("services"));
    let reporters: Vec<&Value> = started.filter(|(name, _)| name == "passfail").map(|(_, it)| it).collect();
    let executions = config.root.list("execution");
    // Each map that may hold criteria, the execution that those are about, and whether Taurus would evaluate them.
    let mut holders: Vec<_> = reporters.iter().map(|reporter| (*reporter, None, true)).collect();
    holders.extend(config.module("passfail").map(|module| (module, None, false)));
    for (index, execution) in executions.iter().enumerate() {
        let scenario = config.scenario_of(execution).ok().map(|(_, scenario)| scenario);
        let both = [execution].into_iter().chain(scenario);
        holders.extend(both.map(|holder| (holder, Some(index), !reporters.is_empty())));
    }
    let has_throughput = executions.iter().any(|it| it.get("throughput").is_some_and(Value::is_truthy));
    let mut criteria = Vec::new();
    for (holder, execution, is_evaluated) in holders {
        for list in ["criteria", "criterias"].into_iter().filter_map(|key| holder.get(key)) {
            if !is_evaluated {
                let cause = "these criteria are evaluated, though Taurus evaluates none without a passfail under `reporting`, nor any under `modules`";
                remarks.warn(&list.place, cause);
            }
            // As a map, it has a message before each.
            let items = list.items().iter().filter(|_| !list.is_map());
            for written in items.chain(list.entries().iter().map(|(_, written)| written)) {
                let parse = if written.is_map() { long_form } else { short_form };
                match parse(config, remarks, written) {
                    Some(criterion) if has_throughput && criterion.subject.starts_with("concurr") => {
                        criterion.skip("under `throughput`, users are added only as needed", remarks);
                    }
                    criterion => criteria.extend(criterion.map(|it| Criterion { execution, ..it })),
                }
            }
        }
    }
    reporters.iter().for_each(|reporter| report_unread(reporter, Section::Passfail, remarks));
    criteria
}

fn short_form(config: &Config, remarks: &mut Remarks, written: &Value) -> Option<Criterion> {
    let text = config.expand(written);
    // What comes before a colon is a message, unless the colon is in a label.
    let after_message = text.split_once(':').map(|(_, rest)| rest.trim());
    let after_message = after_message.and_then(|rest| SHORT_FORM.captures(rest));
    let Some(parts) =
        after_message.filter(|parts| is_subject(&parts[1])).or_else(|| SHORT_FORM.captures(text.trim()))
    else {
        let cause = format!(
            "the criterion `{written}` is not of the form `subject of label>threshold for time, stop as failed`"
        );
        remarks.unsupported(&written.place, cause);
        return None;
    };
    let [subject, label, operator, threshold, logic, timeframe, after_time, action, status, after_action] =
        std::array::from_fn(|index| parts.get(index + 1).map_or("", |part| part.as_str().trim()).to_owned());
    for unread in [after_time, after_action].iter().filter(|words| !words.is_empty()) {
        remarks.warn(&written.place, format!("as in Taurus, {unread:?} is ignored in this criterion"));
    }
    let (stops, fails) = (action != "continue", status != "non-failed");
    Some(Criterion::new(written, [subject, label, operator, threshold, logic, timeframe], stops, fails))
}

fn long_form(config: &Config, remarks: &mut Remarks, written: &Value) -> Option<Criterion> {
    if let Some(class) = written.text("class").filter(|class| !class.ends_with(".DataCriterion")) {
        remarks.unsupported(&written.place, format!("a criterion of the class {class} cannot be evaluated"));
        return None;
    }
    let [subject, operator, threshold, logic, timeframe] =
        ["subject", "condition", "threshold", "logic", "timeframe"]
            .map(|key| written.get(key).map(|value| config.expand(value)).unwrap_or_default());
    let label = written.text("label").unwrap_or_default();
    let [stops, fails] = ["stop", "fail"].map(|key| written.flag(key).unwrap_or(true));
    report_unread(written, Section::Criterion, remarks);
    Some(Criterion::new(written, [subject, label, operator, threshold, logic, timeframe], stops, fails))
}

fn is_subject(word: &str) -> bool {
    let prefixes = ["avg-", "stdev-rt", "concurr", "hits", "bytes", "succ", "fail", "rc"];
    prefixes.iter().any(|prefix| word.starts_with(prefix)) || is_percentile(word)
}

pub(super) fn is_percentile(word: &str) -> bool {
    word.strip_prefix('p').is_some_and(|percent| percent.parse::<f64>().is_ok())
}

impl Criterion {
    fn new(written: &Value, fields: [String; 6], stops: bool, fails: bool) -> Self {
        let ([subject, label, operator, threshold, logic, timeframe], place) =
            (fields, written.place.clone());
        Self { place, execution: None, subject, label, operator, threshold, logic, timeframe, stops, fails }
    }

    pub fn label(&self) -> Option<String> {
        Some(self.label.clone()).filter(|label| !label.is_empty())
    }

    /// One that could neither fail the test nor stop it is no reason to reject the file.
    pub fn skip(&self, reason: &str, remarks: &mut Remarks) {
        let cause = format!("the criterion on {} cannot be evaluated ({reason})", self.subject);
        if self.fails || (self.stops && !self.timeframe.is_empty()) {
            remarks.unsupported(&self.place, cause);
        } else {
            remarks.warn(&self.place, cause + ", so it is left out");
        }
    }
}
