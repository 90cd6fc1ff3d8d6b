//! Taurus's YAML and JSON. Each execution is a test plan, as Taurus would make it for JMeter.

mod criteria;
mod request;
mod scenario;
mod value;

use plimsoll_formats::nearest;
use plimsoll_model::{Invalid, units};
use value::Value;

use crate::draft::{Draft, Scenario};
use crate::jmeter::tree::{Element, Group, Imposed, Kind, Pairs, Role, Shape, TestPlan};
use crate::{Remarks, Sources, jmeter, jmx};

const LARGEST_INCLUDED: u64 = 100_000_000;
const MOST_INCLUDED: usize = 100;
/// Those that Taurus gives its own `requests` to.
const EXECUTORS: [&str; 9] =
    ["jmeter", "gatling", "locust", "apiritif", "ab", "siege", "tsung", "pbench", "grinder"];

struct Reader<'a> {
    config: &'a Value,
    sources: Sources<'a>,
    remarks: &'a mut Remarks,
    /// `settings.env`, which stands in for variables anywhere.
    environment: Pairs,
    /// JMeter's, for the execution being read.
    properties: Pairs,
    /// The labels that criteria name.
    judged: Vec<String>,
    /// The scenarios that the one being read is included in.
    including: Vec<String>,
    steps: usize,
}

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Draft, Invalid> {
    let config = with_included(Value::read(name, text)?, sources, remarks)?;
    let environment = config.get("settings").map(|settings| settings.pairs("env")).unwrap_or_default();
    let (properties, judged, including, steps) = Default::default();
    let mut reader =
        Reader { config: &config, sources, remarks, environment, properties, judged, including, steps };
    let require = reader.criteria();
    for service in config.list("services") {
        let module = service.get_or_self("module").map(Value::to_string).unwrap_or_default();
        match &module[..] {
            "monitoring" | "passfail" | "install-checker" => {}
            _ => drop(
                reader.remarks.unsupported(&service.place, format!("the service {module} cannot be run")),
            ),
        }
    }
    if config.list("execution").is_empty() {
        return Err(config.refuse("it has no `execution`", "add one that names a scenario"));
    }
    let plans = config
        .list("execution")
        .iter()
        .filter_map(|execution| reader.execution(execution).transpose())
        .collect::<Result<Vec<_>, _>>()?;
    ["scenarios", "settings", "provisioning", "cli-aliases", "version", "install-id"]
        .iter()
        .for_each(|key| _ = config.get(key));
    reader.note_unread(&config);
    let mut draft = jmeter::lower(&plans, sources, remarks);
    if config.get("modules").and_then(|modules| modules.get("local")?.switch("sequential")) == Some(true) {
        run_in_turn(&mut draft.scenarios);
    }
    Ok(Draft { require, ..draft })
}

/// Each execution waits for all of the one before it. Its own thread groups keep their order.
fn run_in_turn(scenarios: &mut [Scenario]) {
    let mut before: Vec<String> = Vec::new();
    for execution in scenarios.chunk_by_mut(|a, b| a.execution == b.execution) {
        for first in execution.iter_mut().filter(|one| one.settings.get("after").is_none()) {
            first.settings = std::mem::take(&mut first.settings).with_any("after", Some(before.clone()));
        }
        before = execution.iter().map(|one| one.name.clone()).collect();
    }
}

fn with_included(mut config: Value, sources: Sources, remarks: &mut Remarks) -> Result<Value, Invalid> {
    let mut done = 0;
    while let Some(file) = config.list("included-configs").get(done).cloned() {
        let path = file.to_string();
        done += 1;
        match (sources.files)(&path, LARGEST_INCLUDED) {
            _ if done > MOST_INCLUDED => {
                return Err(
                    file.refuse("too many files are included", "the limit is 100; none may include itself")
                );
            }
            Ok(bytes) => config.merge(Value::read(&path, &plimsoll_formats::decode(&path, &bytes)?)?),
            Err(invalid) => remarks.fatal(
                &file.place,
                invalid.cause,
                "what it holds belongs in the plan, so put it there and import again",
            ),
        }
    }
    Ok(config)
}

impl<'a> Reader<'a> {
    fn note_unread(&mut self, map: &Value) {
        for (key, value) in map.unread() {
            self.remarks.warn(
                &value.place,
                format!("the key {key} is not one that has a meaning here, and is passed over"),
            );
        }
    }

    /// A setting with `${NAME}` and `${__P(name, default)}` filled in, as they must be before the run.
    fn filled(&self, value: &Value) -> String {
        let text = value.to_string();
        let Some(inner) = text.trim().strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else {
            return text;
        };
        let of = |pairs: &[(String, String)], name: &str| {
            pairs.iter().rev().find(|(known, _)| known == name.trim()).map(|(_, value)| value.clone())
        };
        let found = match inner
            .strip_prefix("__P(")
            .and_then(|rest| rest.strip_suffix(')'))
            .map(|call| call.split_once(',').unwrap_or((call, "1")))
        {
            Some((name, default)) => of(self.sources.properties, name)
                .or_else(|| of(&self.properties, name))
                .or(Some(default.trim().to_owned())),
            None => of(self.sources.variables, inner)
                .or_else(|| of(&self.environment, inner))
                .or_else(|| (self.sources.environment)(inner)),
        };
        found.unwrap_or(text)
    }

    fn amount(
        &self,
        map: &Value,
        key: &str,
        read: fn(&str) -> Result<f64, Invalid>,
    ) -> Result<Option<f64>, Invalid> {
        // With several places to run from, there may be an amount for each.
        let value = map.get(key).and_then(|value| value.get_or_self("local"));
        let amount = value.map(|value| {
            read(&self.filled(value)).map_err(|invalid| invalid.at(format_args!("{}: {key}", value.place)))
        });
        Ok(amount.transpose()?.filter(|amount| *amount > 0.0))
    }

    fn scenario_named(&self, name: &Value) -> Result<&'a Value, Invalid> {
        let (all, wanted) = (self.config.get("scenarios"), self.filled(name));
        all.and_then(|all| all.get(&wanted)).ok_or_else(|| {
            let known: Vec<&str> =
                all.iter().flat_map(|all| all.entries()).map(|(name, _)| &name[..]).collect();
            name.refuse(
                format!("no scenario is named {wanted:?}"),
                if known.is_empty() {
                    "add it under `scenarios`".to_owned()
                } else {
                    nearest(&wanted, &known)
                },
            )
        })
    }

    fn execution(&mut self, execution: &'a Value) -> Result<Option<TestPlan>, Invalid> {
        let written = execution
            .get("scenario")
            .ok_or_else(|| execution.refuse("the execution has no scenario", "give it one"))?;
        let (name, scenario) = if written.is_map() {
            ("main".to_owned(), written)
        } else {
            (self.filled(written), self.scenario_named(written)?)
        };
        let module = self.config.get("modules").and_then(|modules| modules.get("jmeter"));
        self.properties =
            module.into_iter().chain([scenario]).flat_map(|holder| holder.pairs("properties")).collect();
        let executor = execution
            .text("executor")
            .or_else(|| self.config.get("settings")?.text("default-executor"))
            .unwrap_or("jmeter".to_owned());
        let script = scenario.get_or_self("script").map(|script| self.filled(script));
        if !EXECUTORS.contains(&&executor[..]) || (script.is_some() && executor != "jmeter") {
            self.remarks.unsupported(&execution.place, format!("the executor {executor} cannot be run"));
            return Ok(None);
        }
        if executor != "jmeter" {
            self.remarks.warn(
                &execution.place,
                format!("its requests are sent as JMeter would send them, and not as {executor} would"),
            );
        }
        let count = |text: &str| units::count(text).map(|count| count as f64);
        let imposed = Imposed {
            users: self.amount(execution, "concurrency", count)?,
            delay: self.amount(execution, "delay", value::seconds)?.unwrap_or(0.0),
            ramp: self.amount(execution, "ramp-up", value::seconds)?,
            steps: self.amount(execution, "steps", count)?,
            hold: self.amount(execution, "hold-for", value::seconds)?,
            iterations: self.amount(execution, "iterations", count)?,
            throughput: self.amount(execution, "throughput", units::rate)?,
            users_for_each_group: execution.text("concurrency").is_some_and(|users| users.contains("${__")),
            plain_groups: module.and_then(|module| module.switch("force-ctg")) == Some(false),
            has_script: script.is_some(),
        };
        if ["locations", "distributed"].iter().filter_map(|key| execution.get(key)).count() > 0 {
            self.remarks.warn(&execution.place, "all the load is sent from here, whatever places it names");
        }
        ["files", "locations-weighted", "write-xml-jtl", "capacity"]
            .iter()
            .for_each(|key| _ = execution.get(key));
        self.note_unread(execution);
        let mut plan = match script {
            Some(path) => match self.script(&path, scenario)? {
                Some(plan) => plan,
                None => return Ok(None),
            },
            None => {
                let [ramp, delay, duration] = Default::default();
                let shape = Shape::Plain { users: "1".to_owned(), ramp, delay, duration };
                let group = Group {
                    role: Role::Main,
                    shape,
                    loops: "1".to_owned(),
                    on_error: "continue",
                    same_user: true,
                };
                TestPlan {
                    elements: vec![Element::new(
                        &name,
                        &execution.place,
                        Kind::Group(group),
                        self.scenario(scenario)?,
                    )],
                    ..TestPlan::default()
                }
            }
        };
        plan.elements.insert(
            0,
            Element::new("", &execution.place, Kind::Variables(self.environment.clone()), Vec::new()),
        );
        Ok(Some(TestPlan {
            imposed: Some(imposed),
            properties: self.properties.clone(),
            reads_environment: true,
            ..plan
        }))
    }

    fn script(&mut self, path: &str, scenario: &Value) -> Result<Option<TestPlan>, Invalid> {
        let bytes = match (self.sources.files)(path, LARGEST_INCLUDED) {
            Ok(bytes) => bytes,
            Err(invalid) => {
                self.remarks.fatal(
                    &scenario.place,
                    invalid.cause,
                    "its requests belong in the plan, so put it there and import again",
                );
                return Ok(None);
            }
        };
        let folder = path.rfind('/').map_or("", |slash| &path[..=slash]);
        let mut plan =
            jmx::read(path, &plimsoll_formats::decode(path, &bytes)?, folder, self.sources, self.remarks)?;
        if let Some(changes) = scenario.get("modifications") {
            let names: Vec<String> = changes.list("disable").iter().map(Value::to_string).collect();
            disable(&mut plan.elements, &names);
            for (key, value) in changes.unread() {
                self.remarks.unsupported(&value.place, format!("the modification {key} cannot be made"));
            }
        }
        // They come last, and so count for more than the script's own.
        plan.elements.push(Element::new(
            "",
            &scenario.place,
            Kind::Variables(scenario.pairs("variables")),
            Vec::new(),
        ));
        _ = scenario.get("properties");
        self.note_unread(scenario);
        Ok(Some(plan))
    }
}

/// A name may end with `*`.
fn disable(elements: &mut Vec<Element>, names: &[String]) {
    let is_named =
        |own: &str, name: &String| name.strip_suffix('*').map_or(own == name, |start| own.starts_with(start));
    elements.retain(|element| !names.iter().any(|name| is_named(&element.name, name)));
    elements.iter_mut().for_each(|element| disable(&mut element.children, names));
}
