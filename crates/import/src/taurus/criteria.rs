//! The criteria of `passfail`. Each says when a test has failed, and becomes the requirement that it does not.

use std::sync::LazyLock;

use plimsoll_model::requirement::{ALL_STEPS, Requirement, STEPS_AND_GROUPS};
use regex::Regex;

use super::keys::Section;
use super::value::{self, Value};
use super::{Reader, config};
use crate::Remarks;
use crate::draft::{Node, Scenario, Step};

/// `subject of label>threshold for time, action`, with any words that Taurus does not read after the time or the action.
static SHORT_FORM: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(concat!(
        r"^([\w?*.-]+)(?:\s+(?:of|for)\s+(.+?))?\s*([<>=]+)\s*([^\s,<>=]+)",
        r"(?:\s+(for|within|over)\s+([^\s,]+))?(\s[^,<>=]*)?",
        r"(?:,\s*(?:(stop|continue)(?:\s+as\s+(failed|non-failed))?([^<>=]*))?)?$",
    ))
});

/// The subjects that are measured only for the whole run, and their metrics.
const OF_THE_WHOLE_RUN: [(&str, &str); 4] =
    [("avg-lt", "first_byte"), ("avg-ct", "connect"), ("bytes", "bytes"), ("concurr", "users")];

#[derive(Default)]
pub(super) struct Criterion {
    place: String,
    /// The execution that it is about, unless it is about all.
    execution: Option<usize>,
    subject: String,
    label: String,
    sign: String,
    threshold: String,
    logic: String,
    timeframe: String,
    stops: bool,
    fails: bool,
}

impl Reader<'_> {
    pub(super) fn criteria(&mut self) -> Vec<Criterion> {
        let config = self.config;
        let started = config::started(config, "reporting").chain(config::started(config, "services"));
        let reporters: Vec<&Value> =
            started.filter(|(name, _)| name == "passfail").map(|(_, one)| one).collect();
        // Each has the execution that it is about, and whether Taurus would judge it.
        let mut holders: Vec<_> = reporters.iter().map(|reporter| (*reporter, None, true)).collect();
        holders.extend(config::module(config, "passfail").map(|module| (module, None, false)));
        for (index, execution) in config.list("execution").iter().enumerate() {
            let scenario = self.scenario_of(execution).ok().map(|(_, scenario)| scenario);
            let both = [execution].into_iter().chain(scenario);
            holders.extend(both.map(|holder| (holder, Some(index), !reporters.is_empty())));
        }
        let has_throughput =
            config.list("execution").iter().any(|one| one.get("throughput").is_some_and(Value::is_set));
        let mut criteria = Vec::new();
        for (holder, execution, is_judged) in holders {
            for list in ["criteria", "criterias"].into_iter().filter_map(|key| holder.get(key)) {
                if !is_judged {
                    let cause = "these criteria are judged, though Taurus judges none without a passfail under `reporting`, nor any under `modules`";
                    self.remarks.warn(&list.place, cause);
                }
                // As a map, it has a message before each.
                let all: Vec<&Value> = match list.is_map() {
                    true => list.entries().iter().map(|(_, one)| one).collect(),
                    false => list.items().iter().collect(),
                };
                for written in all {
                    let Some(read) = self.criterion(written) else { continue };
                    let criterion = Criterion { place: written.place.clone(), execution, ..read };
                    if has_throughput && criterion.subject.starts_with("concurr") {
                        criterion
                            .leave_out("under `throughput`, users are added only as needed", self.remarks);
                    } else {
                        criteria.push(criterion);
                    }
                }
            }
        }
        reporters.iter().for_each(|reporter| self.account_for(reporter, Section::Passfail));
        criteria
    }

    fn criterion(&mut self, written: &Value) -> Option<Criterion> {
        if written.is_map() {
            return self.long_form(written);
        }
        let text = self.filled(written);
        // What comes before a colon is a message, unless the colon is in a label.
        let after_message = text.split_once(':').map(|(_, rest)| rest.trim());
        let after_message = after_message.and_then(|rest| SHORT_FORM.captures(rest));
        let Some(parts) = after_message
            .filter(|parts| is_a_subject(&parts[1]))
            .or_else(|| SHORT_FORM.captures(text.trim()))
        else {
            let cause = format!(
                "the criterion `{written}` is not of the form `subject of label>threshold for time, stop as failed`"
            );
            self.remarks.unsupported(&written.place, cause);
            return None;
        };
        let [subject, label, sign, threshold, logic, timeframe, after_time, action, status, after_action] =
            std::array::from_fn(|index| {
                parts.get(index + 1).map_or("", |part| part.as_str().trim()).to_owned()
            });
        for unread in [after_time, after_action].iter().filter(|words| !words.is_empty()) {
            self.remarks
                .warn(&written.place, format!("as in Taurus, {unread:?} is passed over in this criterion"));
        }
        let (stops, fails) = (action != "continue", status != "non-failed");
        Some(Criterion {
            subject,
            label,
            sign,
            threshold,
            logic,
            timeframe,
            stops,
            fails,
            ..Criterion::default()
        })
    }

    fn long_form(&mut self, written: &Value) -> Option<Criterion> {
        if let Some(class) = written.text("class").filter(|class| !class.ends_with(".DataCriterion")) {
            self.remarks
                .unsupported(&written.place, format!("a criterion of the class {class} cannot be judged"));
            return None;
        }
        let [subject, sign, threshold, logic, timeframe] =
            ["subject", "condition", "threshold", "logic", "timeframe"]
                .map(|key| written.get(key).map(|value| self.filled(value)).unwrap_or_default());
        let label = written.text("label").unwrap_or_default();
        let [stops, fails] = ["stop", "fail"].map(|key| written.switch(key).unwrap_or(true));
        self.account_for(written, Section::Criterion);
        Some(Criterion {
            subject,
            label,
            sign,
            threshold,
            logic,
            timeframe,
            stops,
            fails,
            ..Criterion::default()
        })
    }
}

fn is_a_subject(word: &str) -> bool {
    let starts = ["avg-", "stdev-rt", "concurr", "hits", "bytes", "succ", "fail", "rc"];
    starts.iter().any(|start| word.starts_with(start)) || is_a_percentile(word)
}

fn is_a_percentile(word: &str) -> bool {
    word.strip_prefix('p').is_some_and(|percent| percent.parse::<f64>().is_ok())
}

pub(super) fn requirements(
    criteria: &[Criterion],
    scenarios: &[Scenario],
    remarks: &mut Remarks,
) -> Vec<String> {
    let mut all = Vec::new();
    for criterion in criteria {
        match criterion.requirements(scenarios) {
            Ok(own) => {
                if own.len() > 1 {
                    remarks.warn(
                        &criterion.place,
                        "it is judged for each of the execution's thread groups apart",
                    );
                }
                if criterion.subject.starts_with("rc") && criterion.subject.contains(['x', 'X']) {
                    let cause = "an x in a status is read as any digit, though in Taurus only ? is, and x matches nothing";
                    remarks.warn(&criterion.place, cause);
                }
                own.into_iter().for_each(|one| all.extend(Some(one).filter(|one| !all.contains(one))));
            }
            Err(reason) => criterion.leave_out(&reason, remarks),
        }
    }
    all
}

/// The names of a scenario's requests and transactions, each with its place.
pub(super) fn labels(scenario: &Scenario) -> Vec<(&str, &str)> {
    fn of_step(step: &Step) -> Vec<(&str, &str)> {
        match step {
            Step::Request(request) => {
                request.name.iter().map(|name| (&name[..], &request.place[..])).collect()
            }
            Step::Other(head, inner) => {
                let own = match (head.get("group"), &head.place) {
                    (Some(Node::Text(name)), Some(place)) => Some((&name[..], &place[..])),
                    _ => None,
                };
                own.into_iter().chain(inner.iter().flat_map(|(_, steps)| steps).flat_map(of_step)).collect()
            }
            Step::Comment(_) => Vec::new(),
        }
    }
    scenario.once.iter().chain(&scenario.steps).flat_map(of_step).collect()
}

fn has_transaction(steps: &[Step]) -> bool {
    steps.iter().any(|step| {
        matches!(step, Step::Other(head, inner) if head.get("group").is_some() || inner.iter().any(|(_, steps)| has_transaction(steps)))
    })
}

impl Criterion {
    pub fn label(&self) -> Option<String> {
        Some(self.label.clone()).filter(|label| !label.is_empty())
    }

    /// One that could neither fail the test nor stop it is no reason to refuse the file.
    fn leave_out(&self, reason: &str, remarks: &mut Remarks) {
        let cause = format!("the criterion on {} cannot be judged ({reason})", self.subject);
        if self.fails || (self.stops && !self.timeframe.is_empty()) {
            remarks.unsupported(&self.place, cause);
        } else {
            remarks.warn(&self.place, cause + ", so it is left out");
        }
    }

    /// There are several if it is about an execution that has several scenarios, and is not the only one.
    fn requirements(&self, scenarios: &[Scenario]) -> Result<Vec<String>, String> {
        let is_meant = |scenario: &&Scenario| self.execution.is_none_or(|index| index == scenario.execution);
        let meant: Vec<&Scenario> = scenarios.iter().filter(is_meant).collect();
        // What has been left out has been told of.
        if meant.is_empty() {
            return Ok(Vec::new());
        }
        let is_of_all = meant.len() == scenarios.len();
        let has_label = |scenario: &&Scenario| labels(scenario).iter().any(|(name, _)| *name == self.label);
        let meant: Vec<&Scenario> =
            meant.into_iter().filter(|one| self.label.is_empty() || has_label(one)).collect();
        // Taurus counts a page with its assets and redirects as one sample, as a step is counted here.
        // A transaction is one too, but one that fails has no status.
        let has_groups = !self.subject.starts_with("rc")
            && meant.iter().any(|one| has_transaction(&one.once) || has_transaction(&one.steps));
        let name = self.label().unwrap_or(if has_groups { STEPS_AND_GROUPS } else { ALL_STEPS }.to_owned());
        let parts = match OF_THE_WHOLE_RUN.iter().any(|(start, _)| self.subject.starts_with(start)) {
            _ if meant.is_empty() => return Err(format!("no request or transaction is labelled {name:?}")),
            true if is_of_all && self.label.is_empty() => vec![String::new()],
            true => {
                return Err(
                    "it is measured for the whole test, and not for a label or an execution".to_owned()
                );
            }
            false if is_of_all => vec![format!("{name}: ")],
            false => meant.iter().map(|scenario| format!("{}/{name}: ", scenario.name)).collect(),
        };
        let seconds = if self.timeframe.is_empty() { 0.0 } else { number(&self.timeframe)?.ceil() };
        let condition = self.bound(seconds > 0.0)? + &self.timing(seconds)?;
        condition.parse::<Requirement>().map_err(|invalid| invalid.cause)?;
        Ok(parts.into_iter().map(|part| part + &condition).collect())
    }

    fn timing(&self, seconds: f64) -> Result<String, String> {
        let window = match &self.logic[..] {
            _ if seconds == 0.0 => String::new(),
            "" | "for" => format!(" grace {seconds}s"),
            logic @ ("within" | "over") => format!(" {logic} {seconds}s"),
            other => return Err(format!("{other:?} is not for, within or over")),
        };
        // Taurus judges a criterion without a time only at the end, and so never stops for one.
        let action = match (self.stops && seconds > 0.0, self.fails) {
            (true, true) => " else stop",
            (true, false) => " else stop and warn",
            (false, true) => "",
            (false, false) => " else warn",
        };
        Ok(window + action)
    }

    fn bound(&self, is_timed: bool) -> Result<String, String> {
        // A sign's opposite, and that of a share which is what the criterion's leaves of the whole.
        let (opposite, mirrored) = match &self.sign[..] {
            ">" => ("<=", ">="),
            ">=" => ("<", ">"),
            "<" => (">=", "<="),
            "<=" => (">", "<"),
            "=" | "==" => ("!=", "!="),
            other => return Err(format!("{other:?} is not a condition")),
        };
        let percent = self.threshold.strip_suffix('%').map(number).transpose()?;
        let time = || Ok::<_, String>(format!("{}ms", tidy(number(&self.threshold)? * 1e3)));
        let latency = || time().map(|time| time + " with failures");
        let whole = |limit: f64| if matches!(opposite, "<" | ">=") { limit.ceil() } else { limit.floor() };
        let count = || number(&self.threshold).map(|limit| whole(limit).to_string());
        let count_or_share = || percent.map_or_else(count, |percent| Ok(format!("{percent}%")));
        let of_the_run = OF_THE_WHOLE_RUN.iter().find(|(start, _)| self.subject.starts_with(start));
        let (metric, limit) = match (&self.subject[..], of_the_run.map(|(_, metric)| *metric)) {
            ("avg-rt", _) => ("mean".to_owned(), latency()?),
            ("stdev-rt", _) => ("stdev".to_owned(), latency()?),
            (subject, _) if is_a_percentile(subject) => (subject.to_owned(), latency()?),
            ("hits" | "rc*", _) if percent.is_none() => ("count".to_owned(), count()?),
            (subject, _) if subject.starts_with("fail") => ("errors".to_owned(), count_or_share()?),
            (subject, _) if subject.starts_with("succ") => match percent {
                Some(percent) => return Ok(format!("errors{mirrored}{}%", tidy(100.0 - percent))),
                None => ("successes".to_owned(), count()?),
            },
            (subject, _) if let Some(codes) = subject.strip_prefix("rc") => {
                (format!("status({})", status_pattern(codes)?), count_or_share()?)
            }
            // In a window, Taurus takes the mean of the seconds.
            (_, Some("bytes")) => (
                "bytes".to_owned(),
                format!("{}{}", whole(bytes(&self.threshold)?), if is_timed { "/s" } else { "" }),
            ),
            (_, Some("users")) => ("users".to_owned(), count()?),
            (_, Some(metric)) => (metric.to_owned(), time()?),
            _ => return Err("it is none of Taurus's subjects, or cannot be a percentage".to_owned()),
        };
        Ok(format!("{metric}{opposite}{limit}"))
    }
}

/// Taurus reads every threshold but a size as a time, so that a bare number is itself.
fn number(text: &str) -> Result<f64, String> {
    value::seconds(text).or_else(|invalid| {
        text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or(invalid.cause)
    })
}

/// Without the last digits that arithmetic leaves.
fn tidy(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

fn bytes(text: &str) -> Result<f64, String> {
    let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let factor = match &unit.trim().to_lowercase()[..] {
        "" | "b" => 1.0,
        "k" | "kb" | "kib" => 1_024.0,
        "m" | "mb" | "mib" => 1_048_576.0,
        _ => return Err(format!("{text:?} is not a size in B, kB or MB")),
    };
    Ok(number(digits)? * factor)
}

/// `5??` and `5*` as `5xx`.
fn status_pattern(codes: &str) -> Result<String, String> {
    let unknown = "x".repeat(4_usize.saturating_sub(codes.len()));
    let pattern = codes.replacen('*', &unknown, 1).replace(['?', 'X'], "x");
    if pattern.len() == 3 && pattern.chars().all(|c| c.is_ascii_digit() || c == 'x') {
        Ok(pattern)
    } else {
        Err("it names no HTTP status; `fail` counts the requests that get no response".to_owned())
    }
}
