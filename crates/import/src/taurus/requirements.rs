//! Turns each criterion, which describes a failure, into the requirement that this does not happen.

use indexmap::IndexSet;
use plimsoll_model::requirement::{ALL_STEPS, Requirement, STEPS_AND_GROUPS};

use super::criteria::{Criterion, is_percentile};
use super::{labels, value};
use crate::builder::Scenario;
use crate::remarks::Remarks;

/// The subjects that are measured only for the whole run, and their metrics.
const RUN_WIDE: [(&str, &str); 4] =
    [("avg-lt", "first_byte"), ("avg-ct", "connect"), ("bytes", "bytes"), ("concurr", "users")];

pub(super) fn from_criteria(
    criteria: &[Criterion],
    scenarios: &[Scenario],
    remarks: &mut Remarks,
) -> IndexSet<String> {
    let mut all = IndexSet::new();
    for criterion in criteria {
        match requirements(criterion, scenarios) {
            Ok(own) => {
                if own.len() > 1 {
                    remarks.warn(
                        &criterion.place,
                        "it is evaluated separately for each of the execution's thread groups",
                    );
                }
                if criterion.subject.starts_with("rc") && criterion.subject.contains(['x', 'X']) {
                    let cause = "an x in a status is read as any digit, though in Taurus only ? is, and x matches nothing";
                    remarks.warn(&criterion.place, cause);
                }
                all.extend(own);
            }
            Err(reason) => criterion.skip(&reason, remarks),
        }
    }
    all
}

/// There are several if it is about an execution that has several scenarios, and is not the only one.
fn requirements(criterion: &Criterion, scenarios: &[Scenario]) -> Result<Vec<String>, String> {
    let is_covered =
        |scenario: &&Scenario| criterion.execution.is_none_or(|index| index == scenario.execution);
    let covered: Vec<&Scenario> = scenarios.iter().filter(is_covered).collect();
    // Its execution was left out, which has been reported.
    if covered.is_empty() {
        return Ok(Vec::new());
    }
    let is_of_all = covered.len() == scenarios.len();
    let has_label =
        |scenario: &&Scenario| labels::of(scenario).iter().any(|label| label.name == criterion.label);
    let covered: Vec<&Scenario> =
        covered.into_iter().filter(|scenario| criterion.label.is_empty() || has_label(scenario)).collect();
    // Taurus counts a page with its assets and redirects as one sample, as a step is counted here.
    // A transaction is one too, but one that fails has no status.
    let has_groups = !criterion.subject.starts_with("rc")
        && covered.iter().flat_map(|scenario| labels::of(scenario)).any(|label| label.is_transaction);
    let name = criterion.label().unwrap_or(if has_groups { STEPS_AND_GROUPS } else { ALL_STEPS }.to_owned());
    let parts = match RUN_WIDE.iter().any(|(start, _)| criterion.subject.starts_with(start)) {
        _ if covered.is_empty() => return Err(format!("no request or transaction is labelled {name:?}")),
        true if is_of_all && criterion.label.is_empty() => vec![String::new()],
        true => {
            return Err("it is measured for the whole test, and not for a label or an execution".to_owned());
        }
        false if is_of_all => vec![format!("{name}: ")],
        false => covered.iter().map(|scenario| format!("{}/{name}: ", scenario.name)).collect(),
    };
    let seconds = if criterion.timeframe.is_empty() { 0.0 } else { number(&criterion.timeframe)?.ceil() };
    let condition = bound(criterion, seconds > 0.0)? + &timing(criterion, seconds)?;
    condition.parse::<Requirement>().map_err(|invalid| invalid.cause)?;
    Ok(parts.into_iter().map(|part| part + &condition).collect())
}

fn timing(criterion: &Criterion, seconds: f64) -> Result<String, String> {
    let window = match &criterion.logic[..] {
        _ if seconds == 0.0 => String::new(),
        "" | "for" => format!(" grace {seconds}s"),
        logic @ ("within" | "over") => format!(" {logic} {seconds}s"),
        other => return Err(format!("{other:?} is not for, within or over")),
    };
    // Taurus evaluates a criterion without a time only at the end, and so never stops for one.
    let action = match (criterion.stops && seconds > 0.0, criterion.fails) {
        (true, true) => " else stop",
        (true, false) => " else stop and warn",
        (false, true) => "",
        (false, false) => " else warn",
    };
    Ok(window + action)
}

fn bound(criterion: &Criterion, is_timed: bool) -> Result<String, String> {
    // The operator's negation, and its negation for the complementary percentage.
    let (opposite, mirrored) = match &criterion.operator[..] {
        ">" => ("<=", ">="),
        ">=" => ("<", ">"),
        "<" => (">=", "<="),
        "<=" => (">", "<"),
        "=" | "==" => ("!=", "!="),
        other => return Err(format!("{other:?} is not a condition")),
    };
    let percent = criterion.threshold.strip_suffix('%').map(number).transpose()?;
    let time = || Ok::<_, String>(format!("{}ms", rounded(number(&criterion.threshold)? * 1e3)));
    let latency = || time().map(|time| time + " with failures");
    let whole = |limit: f64| if matches!(opposite, "<" | ">=") { limit.ceil() } else { limit.floor() };
    let count = || number(&criterion.threshold).map(|limit| whole(limit).to_string());
    let count_or_share = || percent.map_or_else(count, |percent| Ok(format!("{percent}%")));
    let run_wide = RUN_WIDE.iter().find(|(start, _)| criterion.subject.starts_with(start));
    let (metric, limit) = match (&criterion.subject[..], run_wide.map(|(_, metric)| *metric)) {
        ("avg-rt", _) => ("mean".to_owned(), latency()?),
        ("stdev-rt", _) => ("stdev".to_owned(), latency()?),
        (subject, _) if is_percentile(subject) => (subject.to_owned(), latency()?),
        ("hits" | "rc*", _) if percent.is_none() => ("count".to_owned(), count()?),
        (subject, _) if subject.starts_with("fail") => ("errors".to_owned(), count_or_share()?),
        (subject, _) if subject.starts_with("succ") => match percent {
            Some(percent) => return Ok(format!("errors{mirrored}{}%", rounded(100.0 - percent))),
            None => ("successes".to_owned(), count()?),
        },
        (subject, _) if let Some(codes) = subject.strip_prefix("rc") => {
            (format!("status({})", status_pattern(codes)?), count_or_share()?)
        }
        // In a window, Taurus takes the mean of the seconds.
        (_, Some("bytes")) => (
            "bytes".to_owned(),
            format!("{}{}", whole(bytes(&criterion.threshold)?), if is_timed { "/s" } else { "" }),
        ),
        (_, Some("users")) => ("users".to_owned(), count()?),
        (_, Some(metric)) => (metric.to_owned(), time()?),
        _ => return Err("it is none of Taurus's subjects, or cannot be a percentage".to_owned()),
    };
    Ok(format!("{metric}{opposite}{limit}"))
}

/// Taurus reads every threshold but a size as a time, so a bare number keeps its value.
fn number(text: &str) -> Result<f64, String> {
    value::seconds(text).or_else(|invalid| {
        text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or(invalid.cause)
    })
}

/// Without floating-point noise in its last digits.
fn rounded(number: f64) -> f64 {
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
