//! An execution: its executor, its load, and JMeter's properties for it.

use plimsoll_model::{Invalid, units};

use super::keys::{self, Section};
use super::value::{self, Value};
use super::{Reader, cmdline, config};
use crate::jmeter::tree::{Element, Group, Imposed, Kind, Pairs, Role, Shape, TestPlan};

/// Those that Taurus gives its own `requests` to.
const EXECUTORS: [&str; 9] =
    ["jmeter", "gatling", "locust", "apiritif", "ab", "siege", "tsung", "pbench", "grinder"];
/// The variables of an execution's `env` that only say how Java is started.
const JAVAS_VARIABLES: [&str; 8] =
    ["GC_ALGO", "HEAP", "JAVA_HOME", "JAVA_OPTS", "JAVA_TOOL_OPTIONS", "JMETER_HOME", "JVM_ARGS", "PATH"];

impl<'a> Reader<'a> {
    /// Its test plan, once for each server that would run it. There is none if it cannot be run.
    pub(super) fn execution(&mut self, execution: &'a Value) -> Result<Vec<TestPlan>, Invalid> {
        let (name, scenario) = self.scenario_of(execution)?;
        let executor = (execution.get("executor"))
            .or_else(|| self.config.get("settings")?.get("default-executor"))
            .map_or("jmeter".to_owned(), |name| self.filled(name));
        let script = scenario.get_or_self("script");
        if !EXECUTORS.contains(&&executor[..]) || (script.is_some() && executor != "jmeter") {
            self.remarks.unsupported(&execution.place, format!("the executor {executor} cannot be run"));
            return Ok(Vec::new());
        }
        if executor != "jmeter" {
            self.remarks.warn(
                &execution.place,
                format!("its requests are sent as JMeter would send them, and not as {executor} would"),
            );
        }
        let module = config::module(self.config, "jmeter");
        self.properties = self.properties_for(module, scenario);
        let imposed = Imposed {
            plain_groups: module.and_then(|module| module.switch("force-ctg")) == Some(false),
            has_script: script.is_some(),
            ..self.load(execution)?
        };
        let servers = execution.list("distributed").len();
        if servers > 0 {
            self.remarks
                .warn(&execution.place, "the load of each `distributed` server is sent from this machine");
        }
        if execution.names_under("env").all(|name| JAVAS_VARIABLES.contains(&name)) {
            execution.pass_over(&["env"]);
        }
        self.account_for(execution, Section::Execution);

        let mut plans = Vec::new();
        for _ in 0..servers.max(1) {
            let mut plan = match script {
                Some(path) => match self.script(path, scenario)? {
                    Some(plan) => plan,
                    None => break,
                },
                None => self.generated(&name, execution, scenario)?,
            };
            let of_all = |kind| Element::new("", &scenario.place, kind, Vec::new());
            plan.elements.insert(0, of_all(Kind::Variables(self.environment.clone())));
            // They come last, and so count for more than a script's own.
            plan.elements.push(of_all(Kind::Variables(self.variables(scenario, script.is_some()))));
            plan.elements.push(of_all(Kind::Headers(scenario.pairs("headers"))));
            let properties = self.properties.clone();
            plans.push(TestPlan { imposed: Some(imposed), properties, reads_environment: true, ..plan });
        }
        if !plans.is_empty() {
            self.account_for(scenario, if script.is_some() { Section::Script } else { Section::Scenario });
        }
        if let Some(module) = module {
            // Requests look it up, if there are any.
            module.pass_over(&["default-protocol"]);
            self.account_for(module, Section::JmeterModule);
        }
        Ok(plans)
    }

    /// Its scenario is written in it, or is named, or is the path of a script.
    pub(super) fn scenario_of(&self, execution: &'a Value) -> Result<(String, &'a Value), Invalid> {
        let written = (execution.get("scenario"))
            .ok_or_else(|| execution.refuse("the execution has no scenario", "give it one"))?;
        let name = self.filled(written);
        match self.scenario_named(written) {
            _ if written.is_map() => Ok(("main".to_owned(), written)),
            Err(_) if name.contains('.') && (self.sources.files)(&name, config::LARGEST_INCLUDED).is_ok() => {
                Ok((name, written))
            }
            found => Ok((name, found?)),
        }
    }

    /// Taurus fills `settings.env` in first, so that only a script can see a variable of the same name.
    pub(super) fn variables(&self, scenario: &Value, has_script: bool) -> Pairs {
        let is_hidden = |name: &str| !has_script && self.environment.iter().any(|(known, _)| known == name);
        scenario.pairs("variables").into_iter().filter(|(name, _)| !is_hidden(name)).collect()
    }

    fn generated(&mut self, name: &str, execution: &Value, scenario: &'a Value) -> Result<TestPlan, Invalid> {
        let [ramp, delay, duration] = Default::default();
        let shape = Shape::Plain { users: "1".to_owned(), ramp, delay, duration };
        let group =
            Group { role: Role::Main, shape, loops: "1".to_owned(), on_error: "continue", same_user: true };
        let mut children = self.scenario(scenario)?;
        self.modify_generated(&mut children, scenario)?;
        let elements = vec![Element::new(name, &execution.place, Kind::Group(group), children)];
        Ok(TestPlan { elements, ..TestPlan::default() })
    }

    fn load(&self, execution: &Value) -> Result<Imposed, Invalid> {
        let count = |text: &str| units::count(text).map(|count| count as f64);
        let above_zero =
            |key, read| Ok::<_, Invalid>(self.amount(execution, key, read)?.filter(|amount| *amount > 0.0));
        Ok(Imposed {
            users: above_zero("concurrency", count)?,
            delay: above_zero("delay", value::seconds)?.unwrap_or(0.0),
            // `0s` takes a script's own ramp away, but a bare 0 is as if there were no such key.
            ramp: self
                .amount(execution, "ramp-up", value::seconds)?
                .filter(|_| execution.get("ramp-up").is_some_and(Value::is_set)),
            steps: above_zero("steps", count)?,
            hold: above_zero("hold-for", value::seconds)?,
            // JMeter's own number for no end.
            iterations: match execution.get("iterations").map(|count| self.filled(count)) {
                Some(endless) if endless.trim() == "-1" => Some(f64::INFINITY),
                _ => above_zero("iterations", count)?,
            },
            throughput: above_zero("throughput", units::rate)?,
            users_for_each_group: execution.text("concurrency").is_some_and(|users| users.contains("${__")),
            ..Imposed::default()
        })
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
        amount.transpose()
    }

    /// Those that come later count for more.
    fn properties_for(&mut self, module: Option<&Value>, scenario: &Value) -> Pairs {
        let holders = [(module, "system-properties"), (module, "properties"), (Some(scenario), "properties")];
        let written =
            holders.into_iter().filter_map(|(holder, key)| holder?.get(key)).flat_map(Value::entries);
        let mut all: Vec<_> =
            written.map(|(name, value)| (name.clone(), value.to_string(), &value.place)).collect();
        if let Some(line) = module.and_then(|module| module.get("cmdline")) {
            let text = line.to_string();
            let (properties, others) = cmdline::read(&text);
            all.extend(properties.into_iter().map(|(name, value)| (name, value, &line.place)));
            for option in others {
                self.remarks
                    .unsupported(&line.place, format!("of JMeter's cmdline, {option} is not supported"));
            }
        }
        for (name, _, place) in all.iter().filter(|(name, value, _)| keys::changes_the_client(name, value)) {
            self.remarks.unsupported(
                place,
                format!("the property {name}, which changes JMeter's client, is not supported"),
            );
        }
        all.into_iter().map(|(name, value, _)| (name, value)).collect()
    }

    pub(super) fn executions_run_in_turn(&mut self, executions: usize) -> Result<bool, Invalid> {
        let Some(local) = config::module(self.config, "local") else { return Ok(false) };
        let at_once = self.amount(local, "capacity", |text| units::count(text).map(|count| count as f64))?;
        if local.switch("sequential") == Some(true) || at_once == Some(1.0) {
            return Ok(true);
        }
        if let Some(at_once) = at_once.filter(|at_once| (2.0..executions as f64).contains(at_once)) {
            let cause = format!(
                "a capacity of {at_once} is not supported (executions run all at once, or one at a time)"
            );
            self.remarks.unsupported(&local.place, cause);
        }
        Ok(false)
    }
}
