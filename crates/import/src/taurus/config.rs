//! The file as a whole: what it includes, its settings, and its modules, services and reporters.

use std::sync::LazyLock;

use plimsoll_model::Invalid;
use regex::{Captures, Regex};

use super::criteria::labels;
use super::keys::{self, Section};
use super::value::Value;
use crate::draft::Scenario;
use crate::jmeter::tree::Pairs;
use crate::{Remarks, Sources};

pub(super) const LARGEST_INCLUDED: u64 = 100_000_000;
const MOST_INCLUDED: usize = 100;

/// The innermost `${…}`.
pub(super) static VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\$\{([^{}]*)\}"));
static SHELL_VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\$(\w+)"));

/// The file, with each that it includes merged into it once.
pub(super) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Value, Invalid> {
    let mut config = Value::empty(name);
    config.merge_file(name, text)?;
    let mut done = vec![name.rsplit('/').next().unwrap_or(name).to_owned()];
    loop {
        let is_new = |file: &&Value| !done.contains(&file.to_string());
        let Some(file) = config.list("included-configs").iter().find(is_new).cloned() else {
            return Ok(config);
        };
        if done.len() > MOST_INCLUDED {
            return Err(file.refuse("too many files are included", "the limit is 100"));
        }
        let path = file.to_string();
        match (sources.files)(&path, LARGEST_INCLUDED) {
            Ok(bytes) => config.merge_file(&path, &plimsoll_formats::decode(&path, &bytes)?)?,
            Err(invalid) => remarks.fatal(
                &file.place,
                invalid.cause,
                "what it holds belongs in the plan, so put it there and import again",
            ),
        }
        done.push(path);
    }
}

/// `settings.env`. Its values may name the environment's variables as a shell does.
pub(super) fn environment(config: &Value, sources: Sources) -> Pairs {
    let braced = |found: &Captures| match (sources.environment)(&found[1]) {
        Some(_) => format!("${{{}}}", &found[1]),
        None => found[0].to_owned(),
    };
    let pairs = config.get("settings").map(|settings| settings.pairs("env")).unwrap_or_default();
    pairs
        .into_iter()
        .map(|(name, value)| (name, SHELL_VARIABLE.replace_all(&value, braced).into_owned()))
        .collect()
}

pub(super) fn module<'v>(config: &'v Value, name: &str) -> Option<&'v Value> {
    config.get("modules")?.get(name)
}

/// The services or reporters that Taurus would start on this machine, each with its module's name.
pub(super) fn started<'v>(config: &'v Value, key: &str) -> impl Iterator<Item = (String, &'v Value)> {
    let runs_here = |one: &&Value| one.text("run-at").is_none_or(|place| place == "local");
    let name = |one: &Value| one.get_or_self("module").map(Value::to_string).unwrap_or_default();
    config.list(key).iter().filter(runs_here).map(move |one| (name(one), one))
}

pub(super) fn is_functional(config: &Value) -> bool {
    let aggregator = config.get("settings").and_then(|settings| settings.text("aggregator"));
    aggregator.is_some_and(|name| name == "functional-consolidator")
}

/// Accounts for all that the executions have not read. The settings of the other modules are for reports, or for
/// executors and services that are refused where they are used.
pub(super) fn account_for_the_rest(config: &Value, remarks: &mut Remarks) {
    for (name, service) in
        started(config, "services").filter(|(name, _)| !keys::IDLE_SERVICES.contains(&&name[..]))
    {
        remarks.unsupported(&service.place, format!("the service {name} cannot be run"));
    }
    for (_, reporter) in started(config, "reporting").filter(|(name, _)| name == "junit-xml") {
        remarks.warn(&reporter.place, "the reporter junit-xml writes no file here; give --junit FILE");
    }
    if let Some(place) = config.get("provisioning").filter(|place| place.to_string() != "local") {
        remarks.warn(&place.place, "all the load is sent from this machine; --on sends it from others");
    }
    if let Some(settings) = config.get("settings") {
        // These are read only where there is a use for them.
        settings.pass_over(&["aggregator", "default-executor"]);
        keys::account_for(settings, Section::Settings, remarks);
    }
    module(config, "local")
        .into_iter()
        .for_each(|local| keys::account_for(local, Section::LocalModule, remarks));
    config.pass_over(&["scenarios"]);
    keys::account_for(config, Section::Top, remarks);
}

/// Taurus sends these requests, but leaves them out of its results.
pub(super) fn warn_of_ignored_labels(config: &Value, scenarios: &[Scenario], remarks: &mut Remarks) {
    let given = module(config, "consolidator").and_then(|module| module.get("ignore-labels"));
    let starts: Vec<String> =
        given.map_or(vec!["ignore".to_owned()], |given| given.items().iter().map(Value::to_string).collect());
    for (label, place) in scenarios.iter().flat_map(labels) {
        if starts.iter().any(|start| label.starts_with(start)) {
            remarks.warn(
                place,
                format!("{label:?} is counted in the results, though Taurus's ignore-labels leaves it out"),
            );
        }
    }
}
