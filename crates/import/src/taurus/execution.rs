//! An execution: its executor, its load, and JMeter's properties for it.

use plimsoll_model::plan::script::OnError;
use plimsoll_model::{Invalid, units};

use super::config::Config;
use super::keys::{self, Section, report_unread};
use super::scenario::ScenarioReader;
use super::value::{self, Value};
use super::{cmdline, script};
use crate::jmeter::tree::{Element, GroupType, Kind, Pairs, Phase, TaurusLoad, TestPlan, ThreadGroup};
use crate::remarks::Remarks;

/// The executors for which Taurus generates a script from `requests`.
const EXECUTORS: [&str; 9] =
    ["jmeter", "gatling", "locust", "apiritif", "ab", "siege", "tsung", "pbench", "grinder"];
/// The variables of an execution's `env` that only affect how Java is started.
const JAVA_VARIABLES: [&str; 8] =
    ["GC_ALGO", "HEAP", "JAVA_HOME", "JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JMETER_HOME", "JVM_ARGS", "PATH"];

/// Its test plan, once for each server that would run it. There is none if it cannot be run.
pub(super) fn test_plans<'a>(
    config: &Config<'a>,
    remarks: &mut Remarks,
    scenarios: &mut ScenarioReader<'a>,
    execution: &'a Value,
) -> Result<Vec<TestPlan>, Invalid> {
    let (name, scenario) = config.scenario_of(execution)?;
    let script = scenario.get_or_self("script");
    if !check_executor(config, remarks, execution, script.is_some()) {
        return Ok(Vec::new());
    }
    let module = config.module("jmeter");
    let config = &Config { properties: properties(remarks, module, scenario), ..config.clone() };
    let taurus_load = Some(TaurusLoad {
        standard_groups: module.and_then(|module| module.flag("force-ctg")) == Some(false),
        has_script: script.is_some(),
        ..load(config, execution)?
    });
    let servers = execution.list("distributed").len();
    if servers > 0 {
        remarks.warn(&execution.place, "the load of each `distributed` server is sent from this machine");
    }
    if execution.names_under("env").all(|name| JAVA_VARIABLES.contains(&name)) {
        execution.mark_read(&["env"]);
    }
    report_unread(execution, Section::Execution, remarks);

    let mut plans = Vec::new();
    for _ in 0..servers.max(1) {
        let mut plan = if let Some(path) = script {
            let Some(plan) = script::read(config, remarks, path, scenario)? else { break };
            plan
        } else {
            let mut children = scenarios.read(config, remarks, scenario)?;
            script::modify_generated(config, remarks, &mut children, scenario)?;
            generated(&name, &execution.place, children)
        };
        let global = |kind| Element::leaf(&scenario.place, kind);
        plan.elements.insert(0, global(Kind::Variables(config.environment.clone())));
        // They come last, and so override a script's own.
        plan.elements.push(global(Kind::Variables(config.variables(scenario, script.is_some()))));
        plan.elements.push(global(Kind::Headers(scenario.pairs("headers"))));
        plans.push(TestPlan {
            taurus_load,
            properties: config.properties.clone(),
            reads_environment: true,
            ..plan
        });
    }
    if !plans.is_empty() {
        report_unread(scenario, if script.is_some() { Section::Script } else { Section::Scenario }, remarks);
    }
    if let Some(module) = module {
        // Requests read it, if there are any.
        module.mark_read(&["default-protocol"]);
        report_unread(module, Section::JmeterModule, remarks);
    }
    Ok(plans)
}

/// Returns whether the execution can be run.
fn check_executor(config: &Config, remarks: &mut Remarks, execution: &Value, has_script: bool) -> bool {
    let executor = execution.get("executor").or_else(|| config.setting("default-executor"));
    let Some(executor) = executor.map(|name| config.expand(name)).filter(|name| name != "jmeter") else {
        return true;
    };
    if has_script || !EXECUTORS.contains(&&executor[..]) {
        remarks.unsupported(&execution.place, format!("the executor {executor} cannot be run"));
        return false;
    }
    let cause = format!("its requests are sent as JMeter would send them, and not as {executor} would");
    remarks.warn(&execution.place, cause);
    true
}

/// The test plan that Taurus generates for `requests`, before the execution's load is applied.
fn generated(name: &str, place: &str, children: Vec<Element>) -> TestPlan {
    let [ramp, delay, duration] = Default::default();
    let group = ThreadGroup {
        phase: Phase::Main,
        kind: GroupType::Standard { users: "1".to_owned(), ramp, delay, duration },
        loops: "1".to_owned(),
        on_error: OnError::Continue,
        same_user: true,
    };
    TestPlan {
        elements: vec![Element::new(name, place, Kind::ThreadGroup(group), children)],
        ..TestPlan::default()
    }
}

fn load(config: &Config, execution: &Value) -> Result<TaurusLoad, Invalid> {
    let positive =
        |key, parse| Ok::<_, Invalid>(config.amount(execution, key, parse)?.filter(|amount| *amount > 0.0));
    Ok(TaurusLoad {
        users: positive("concurrency", value::count)?,
        delay: positive("delay", value::seconds)?.unwrap_or(0.0),
        // `0s` removes a script's own ramp, but a bare 0 is as if there were no such key.
        ramp: config
            .amount(execution, "ramp-up", value::seconds)?
            .filter(|_| execution.get("ramp-up").is_some_and(Value::is_truthy)),
        steps: positive("steps", value::count)?,
        hold: positive("hold-for", value::seconds)?,
        // JMeter's value for an endless loop.
        iterations: match execution.get("iterations").map(|count| config.expand(count)) {
            Some(endless) if endless.trim() == "-1" => Some(f64::INFINITY),
            _ => positive("iterations", value::count)?,
        },
        throughput: positive("throughput", units::rate)?,
        users_per_group: execution.text("concurrency").is_some_and(|users| users.contains("${__")),
        ..TaurusLoad::default()
    })
}

/// Later ones override earlier ones.
fn properties(remarks: &mut Remarks, module: Option<&Value>, scenario: &Value) -> Pairs {
    let holders = [(module, "system-properties"), (module, "properties"), (Some(scenario), "properties")];
    let written = holders.into_iter().filter_map(|(holder, key)| holder?.get(key)).flat_map(Value::entries);
    let mut all: Vec<_> =
        written.map(|(name, value)| (name.clone(), value.to_string(), &value.place)).collect();
    if let Some(line) = module.and_then(|module| module.get("cmdline")) {
        let text = line.to_string();
        let (properties, others) = cmdline::read(&text);
        all.extend(properties.into_iter().map(|(name, value)| (name, value, &line.place)));
        for option in others {
            remarks.unsupported(&line.place, format!("of JMeter's cmdline, {option} is not supported"));
        }
    }
    for (name, _, place) in all.iter().filter(|(name, value, _)| keys::changes_the_client(name, value)) {
        remarks.unsupported(
            place,
            format!("the property {name}, which changes JMeter's client, is not supported"),
        );
    }
    all.into_iter().map(|(name, value, _)| (name, value)).collect()
}
