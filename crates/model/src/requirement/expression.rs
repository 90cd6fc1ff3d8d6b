//! A requirement, and how it is parsed.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::metric::Metric;
use super::statistic::Statistic;
use super::timing::Timing;
use crate::{Invalid, units};

const WITH_FAILURES: &str = " with failures";
const EXAMPLES: &str = "write it like 'p99<200ms', 'errors<0.1%', 'rate>1000' or 'trusted', in quotes";

/// One condition, with the text that it was read from.
#[derive(Debug, Clone, PartialEq)]
pub struct Requirement {
    text: String,
    /// The name of the step, group or scenario that it applies to. `None` for the whole run.
    pub part: Option<String>,
    pub condition: Condition,
    /// Its latency includes all failures, and not only successes and timeouts.
    pub with_failures: bool,
    pub timing: Timing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Condition {
    /// The verdict's trust is `good`.
    Trusted,
    /// `limit` is in the metric's unit.
    Bound { metric: Metric, relation: Relation, limit: f64 },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Below,
    AtMost,
    Equal,
    AtLeast,
    Above,
    NotEqual,
}

impl Requirement {
    pub fn needs_a_crash_test(&self) -> bool {
        matches!(self.condition, Condition::Bound { metric: Metric::Lost | Metric::Outage, .. })
    }

    /// The statistic that it limits, if it is about latency.
    pub fn latency(&self) -> Option<Statistic> {
        match self.condition {
            Condition::Bound { metric: Metric::Latency(statistic), .. } => Some(statistic),
            _ => None,
        }
    }

    /// What it limits, such as `p95` or `login: mean`, if it is about latency.
    pub(crate) fn latency_name(&self) -> Option<String> {
        let statistic = self.latency()?;
        Some(self.part.as_ref().map_or(statistic.to_string(), |part| format!("{part}: {statistic}")))
    }
}

impl Relation {
    pub fn holds(self, value: f64, limit: f64) -> bool {
        match self {
            Self::Below => value < limit,
            Self::AtMost => value <= limit,
            Self::Equal => value == limit,
            Self::AtLeast => value >= limit,
            Self::Above => value > limit,
            Self::NotEqual => value != limit,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FromStr for Requirement {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let text = text.trim();
        let (part, rest) = match text.rsplit_once(':') {
            Some((part, rest)) => (Some(part.trim().to_owned()), rest.trim()),
            None => (None, text),
        };
        let with_failures = rest.contains(WITH_FAILURES);
        let (rest, timing) = Timing::split_off(&rest.replacen(WITH_FAILURES, "", 1))?;
        let condition = if rest.eq_ignore_ascii_case("trusted") { Condition::Trusted } else { bound(&rest)? };
        let requirement = Self { text: text.to_owned(), part, condition, with_failures, timing };
        let alone = || format!("write '{rest}' alone");
        let (cause, remedy) = match (condition, requirement.part.is_some()) {
            _ if with_failures
                && !matches!(
                    condition,
                    Condition::Bound { metric: Metric::Latency(_) | Metric::Stdev, .. }
                ) =>
            {
                ("'with failures' applies only to a latency", "leave those words out".to_owned())
            }
            (Condition::Trusted, names_part) if names_part || timing.is_monitored() => {
                ("trust applies only to the whole run", alone())
            }
            (_, names_part) if requirement.needs_a_crash_test() && (names_part || timing.is_monitored()) => {
                ("a crash test applies only to the whole run", alone())
            }
            (Condition::Bound { metric, .. }, true) if metric.is_run_wide() => {
                ("this is measured only for the whole run", alone())
            }
            (Condition::Bound { metric, relation, limit }, _)
                if timing.stops
                    && timing.window.is_none()
                    && timing.after == 0
                    && metric.is_cumulative()
                    && !relation.holds(0.0, limit) =>
            {
                (
                    "a count starts at zero, so this would stop every run",
                    format!("give it a window, as in '{rest} over 10s else stop'"),
                )
            }
            _ => return Ok(requirement),
        };
        Err(Invalid::new(cause, remedy))
    }
}

fn bound(text: &str) -> Result<Condition, Invalid> {
    use Relation::{Above, AtLeast, AtMost, Below, Equal, NotEqual};
    let operators = [
        ("<=", AtMost),
        (">=", AtLeast),
        ("==", Equal),
        ("!=", NotEqual),
        ("<", Below),
        (">", Above),
        ("=", Equal),
    ];
    let (relation, (name, limit)) = operators
        .into_iter()
        .find_map(|(operator, relation)| Some((relation, text.split_once(operator)?)))
        .ok_or_else(|| Invalid::new(format!("{text:?} has no comparison, such as < or >"), EXAMPLES))?;
    let (metric, limit) = match name.trim().to_lowercase().as_str() {
        "rate" => (Metric::Rate, units::rate(limit)?),
        "errors" => share_or_count(limit, Metric::ErrorShare, Metric::ErrorCount)?,
        "count" => (Metric::Count, units::count(limit)? as f64),
        "successes" => (Metric::Successes, units::count(limit)? as f64),
        "users" => (Metric::Users, units::count(limit)? as f64),
        "bytes" => bytes_limit(limit)?,
        "stdev" => (Metric::Stdev, latency_limit(limit)?),
        "first_byte" => (Metric::FirstByte, latency_limit(limit)?),
        "connect" => (Metric::Connect, latency_limit(limit)?),
        name if let Some(pattern) = name.strip_prefix("status(").and_then(|rest| rest.strip_suffix(')')) => {
            let pattern = pattern.parse()?;
            share_or_count(limit, Metric::StatusShare(pattern), Metric::StatusCount(pattern))?
        }
        "lost" => (Metric::Lost, units::count(limit)? as f64),
        "outage" => (Metric::Outage, latency_limit(limit)?),
        name => (Metric::Latency(statistic(name)?), latency_limit(limit)?),
    };
    if relation == Below && limit == 0.0 {
        return Err(Invalid::new(format!("{text:?} can never be met"), "to allow none, write '<=0'"));
    }
    Ok(Condition::Bound { metric, relation, limit })
}

fn statistic(name: &str) -> Result<Statistic, Invalid> {
    match (name, name.strip_prefix('p').and_then(units::leading_number)) {
        ("mean", _) => Ok(Statistic::Mean),
        ("max", _) => Ok(Statistic::Max),
        (_, Some((percent, ""))) if percent > 0.0 && percent <= 100.0 => Ok(Statistic::Percentile(percent)),
        _ => Err(Invalid::new(
            format!("{name:?} is not a known metric"),
            "use a percentile such as p50 or p99.9, or mean, max, stdev, errors, status(5xx), rate, count, successes, \
             first_byte, connect, bytes or users",
        )),
    }
}

fn latency_limit(text: &str) -> Result<f64, Invalid> {
    // Read as seconds, `p99<200` would pass whatever happened.
    if let Some((number, "")) = units::leading_number(text) {
        return Err(Invalid::new("the latency has no unit", format!("write {number}ms or {number}s")));
    }
    Ok(units::duration(text)?.as_nanos() as f64 / 1e6)
}

fn bytes_limit(text: &str) -> Result<(Metric, f64), Invalid> {
    let (metric, size) =
        text.strip_suffix("/s").map_or((Metric::Bytes, text), |size| (Metric::ByteRate, size));
    let unreadable =
        |_| Invalid::new(format!("{:?} is not a size", text.trim()), "write it like 500kB, 2MB or 10MB/s");
    Ok((metric, units::count(size.trim_end_matches('B').trim()).map_err(unreadable)? as f64))
}

fn share_or_count(text: &str, share: Metric, count: Metric) -> Result<(Metric, f64), Invalid> {
    match (units::leading_number(text), units::count(text)) {
        (Some((percent, "%")), _) if percent <= 100.0 => Ok((share, percent / 100.0)),
        (_, Ok(number)) => Ok((count, number as f64)),
        _ => Err(Invalid::new(
            format!("{:?} is neither a percentage nor a count", text.trim()),
            "give a percentage up to 100%, such as 0.1%, or a whole number of requests",
        )),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::requirement::Window;

    #[test]
    fn reads_each_kind() {
        for (text, metric, relation, limit) in [
            ("p99<200ms", Metric::Latency(Statistic::Percentile(99.0)), Relation::Below, 200.0),
            (" P99.9 <= 1.5s ", Metric::Latency(Statistic::Percentile(99.9)), Relation::AtMost, 1_500.0),
            ("mean<500us", Metric::Latency(Statistic::Mean), Relation::Below, 0.5),
            ("errors<0.1%", Metric::ErrorShare, Relation::Below, 0.001),
            ("errors=0", Metric::ErrorCount, Relation::Equal, 0.0),
            ("status(5XX) < 2% over 10s", Metric::StatusShare("5xx".parse().unwrap()), Relation::Below, 0.02),
            ("status(429)!=0", Metric::StatusCount("429".parse().unwrap()), Relation::NotEqual, 0.0),
            ("bytes<=2MB/s", Metric::ByteRate, Relation::AtMost, 2e6),
            ("rate>=20k", Metric::Rate, Relation::AtLeast, 20_000.0),
        ] {
            let requirement: Requirement = text.parse().unwrap();
            assert_eq!(requirement.condition, Condition::Bound { metric, relation, limit }, "{text}");
        }
        assert_eq!("trusted".parse::<Requirement>().unwrap().condition, Condition::Trusted);
        assert_eq!("GET /a:b: p95<1s".parse::<Requirement>().unwrap().part.unwrap(), "GET /a:b");
    }

    #[test]
    fn reads_when_it_is_judged_and_what_follows_a_failure() {
        let timing = |text: &str| text.parse::<Requirement>().unwrap().timing;
        let window = Some(Window { seconds: 90, partial: true });
        assert_eq!(
            timing("log in after dark: p95<1s within 1m30s grace 5s after 1m else stop and warn"),
            Timing { window, grace: 5, after: 60, stops: true, only_warns: true }
        );
        assert_eq!(timing("errors=0 grace 3s").window, Some(Window { seconds: 1, partial: false }));
        for text in [
            "errors=0 over",
            "rate>1 with failures",
            "errors=0 over 500ms",
            "errors=0 over 1s within 1s",
            "errors=0 for 5s",
            "errors=0 after 5s",
            "errors=0 else halt",
            "count>9 else stop",
            "trusted over 5s",
            "lost=0 else stop",
            "login: bytes<1MB",
            "status(50)=0",
        ] {
            assert!(text.parse::<Requirement>().is_err(), "{text}");
        }
    }

    #[test]
    fn rejects_what_could_pass_or_fail_by_accident() {
        for text in
            ["p99", "p99<200", "p999<1s", "p0<1s", "speed>1", "errors<0.01", "errors<0", "errors<101%", "<1s"]
        {
            assert!(text.parse::<Requirement>().is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn any_text_is_rejected_or_has_a_real_limit_and_reads_back(
            text in r"(é:|a: b: )?(p[0-9.]{0,4}|mean|errors|rate|bytes|status\([0-9xé]{2,3}\)|trusted|İ) ?[<>=]{0,2}([0-9._-]{1,4}|9{310})(ms|s|%|k|/min|)( (over|grace|after|else|İ) ?(2s|0|stop|)){0,2}",
        ) {
            if let Ok(requirement) = text.parse::<Requirement>() {
                if let Condition::Bound { limit, .. } = requirement.condition {
                    prop_assert!(limit.is_finite() && limit >= 0.0);
                }
                prop_assert_eq!(requirement.to_string().parse(), Ok(requirement));
            }
        }
    }
}
