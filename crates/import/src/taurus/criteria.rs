//! The criteria of `passfail`. Each says when a test has failed, and becomes the requirement that it does not.

use std::sync::LazyLock;

use plimsoll_model::requirement::Requirement;
use regex::Regex;

use super::Reader;
use super::value::{self, Value};
use crate::draft;

static CRITERION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(?:[^:<>=]*:\s+)?([\w?*.-]+)(?:\s+of\s+(.+?))?\s*([<>=]+)\s*([^\s,]+)(?:\s+(?:for|within|over)\s+([^\s,]+))?\s*(?:,\s*(.*))?$";
    crate::pattern(pattern)
});

#[derive(Default)]
struct Criterion {
    subject: String,
    label: String,
    sign: String,
    threshold: String,
    /// It holds for a part of the run, and may end it.
    is_timed: bool,
    fails: bool,
}

impl Criterion {
    fn read(written: &Value) -> Option<Self> {
        if written.is_map() {
            let [subject, label, sign, threshold] = ["subject", "label", "condition", "threshold"]
                .map(|key| written.text(key).unwrap_or_default());
            return Some(Self {
                subject,
                label,
                sign,
                threshold,
                is_timed: written.get("timeframe").is_some(),
                fails: written.switch("fail").unwrap_or(true),
            });
        }
        let text = written.to_string();
        let parts = CRITERION.captures(text.trim())?;
        let [subject, label, sign, threshold, time, action] =
            [1, 2, 3, 4, 5, 6].map(|index| parts.get(index).map_or("", |part| part.as_str()).to_owned());
        Some(Self {
            subject,
            label,
            sign,
            threshold,
            is_timed: !time.is_empty(),
            fails: !action.contains("non-failed"),
        })
    }

    fn requirement(&self) -> Option<String> {
        let opposites = [(">", "<=", ">="), (">=", "<", ">"), ("<", ">=", "<="), ("<=", ">", "<")];
        let (_, opposite, mirrored) = opposites.into_iter().find(|(sign, ..)| *sign == self.sign)?;
        let (limit, share) = (
            &self.threshold,
            self.threshold.strip_suffix('%').and_then(|percent| percent.parse::<f64>().ok()),
        );
        let time = || value::seconds(limit).ok().map(draft::time);
        let bound = match &self.subject[..] {
            "avg-rt" => format!("mean{opposite}{}", time()?),
            subject if subject.starts_with("fail") => format!("errors{opposite}{limit}"),
            subject if subject.starts_with("succ") => {
                format!("errors{mirrored}{}%", ((100.0 - share?) * 1e6).round() / 1e6)
            }
            "hits" if self.is_timed => format!("rate{opposite}{limit}"),
            percentile if percentile.starts_with('p') => format!("{percentile}{opposite}{}", time()?),
            _ => return None,
        };
        Some(if self.label.is_empty() { bound } else { format!("{}: {bound}", self.label) })
            .filter(|whole| whole.parse::<Requirement>().is_ok())
    }
}

impl Reader<'_> {
    pub(super) fn criteria(&mut self) -> Vec<String> {
        let config = self.config;
        let is_passfail = |module: &&Value| module.text("module").is_some_and(|name| name == "passfail");
        let modules = config
            .list("reporting")
            .iter()
            .chain(config.list("services"))
            .filter(is_passfail)
            .chain(config.get("modules").and_then(|all| all.get("passfail")));
        let scenarios =
            config.get("scenarios").into_iter().flat_map(Value::entries).map(|(_, scenario)| scenario);
        let lists = modules
            .chain(config.list("execution"))
            .chain(scenarios)
            .flat_map(|holder| ["criteria", "criterias"].map(|key| holder.get(key)))
            .flatten();
        // As a map, it has a message before each.
        let all = lists.flat_map(|list| {
            if list.is_map() {
                list.entries().iter().map(|(_, one)| one).collect()
            } else {
                Vec::from_iter(list.items())
            }
        });
        let mut requirements = Vec::new();
        for written in all {
            let criterion =
                Criterion::read(written).unwrap_or(Criterion { fails: true, ..Criterion::default() });
            match criterion.requirement().filter(|_| criterion.fails) {
                Some(requirement) => {
                    if criterion.is_timed {
                        self.remarks.warn(
                            &written.place,
                            format!("{requirement} is judged over the whole run, and does not end it early"),
                        );
                    }
                    self.judged.push(criterion.label);
                    requirements.push(requirement);
                }
                None if criterion.fails => drop(self.remarks.unsupported(
                    &written.place,
                    format!("the criterion {written} cannot be made a requirement"),
                )),
                None => self.remarks.warn(
                    &written.place,
                    "a criterion that does not fail the test is passed over, and does not end it early",
                ),
            }
        }
        requirements
    }
}
