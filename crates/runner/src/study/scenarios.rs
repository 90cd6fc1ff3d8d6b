//! Makes a subject of each scenario of a plan, for `capacity --each`.

use std::time::Duration;

use plimsoll_model::plan::script::Scenario;
use plimsoll_model::plan::{Load, Plan, Script, Work};
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, secrets};
use plimsoll_study::capacity::{self, each::Searches};

use super::environment::Environment;
use super::prepared::{Study, StudyOptions};
use super::subject::{Shape, Subject};
use crate::context::Context;
use crate::measure::PreparedLoad;
use crate::settings::Settings;

/// A plan whose scenarios are to be searched one by one.
pub struct Scenarios {
    pub plan: Plan,
    pub settings: Settings,
    /// The longest wait before each search for the machines to be idle, if the user gave one.
    pub cooldown: Option<Duration>,
}

impl Scenarios {
    /// `search` gives the settings of a search that has these requirements.
    pub fn prepare<'a>(
        self,
        context: &'a Context,
        search: impl Fn(&[Requirement]) -> Result<(capacity::Settings, Shape), Invalid>,
        options: &StudyOptions,
    ) -> Result<Study<'a, Searches>, Invalid> {
        let scenarios = self.searched(context)?;
        // Each scenario gets only the requirements that it can meet, so one that names nothing would be lost.
        PreparedLoad::new(context, &self.plan, &self.settings.clone().with_workers(None), |_| {})?;

        let mut searches = Searches { title: masked(&self.plan.title()), scenarios: Vec::new() };
        let mut subjects = Vec::new();
        for (scenario, plan) in scenarios {
            let requirements = self.requirements_of(&plan)?;
            let (search, shape) = search(&requirements)?;
            let (name, settings) =
                (masked(&scenario.name), Settings { requirements, ..self.settings.clone() });
            searches.scenarios.push((name.clone(), search));
            subjects.push(Subject { name, ..Subject::single(plan, shape, settings, true) });
        }
        let default = Environment::default();
        let environment = Environment { cooldown: self.cooldown.unwrap_or(default.cooldown), ..default };
        Study::prepare(context, subjects, environment, searches, options)
    }

    /// Each scenario that is searched, with a plan that has no other.
    fn searched(&self, context: &Context) -> Result<Vec<(&Scenario, Plan)>, Invalid> {
        let refuse = |cause, remedy| Err(Invalid::new(cause, remedy).at("--each"));
        let Some(script) = self.plan.script() else {
            return refuse("only a plan has scenarios", "give a plan, or leave it out");
        };
        let (searched, left_out): (Vec<_>, Vec<_>) = script.scenarios.iter().partition(|it| it.weight > 0.0);
        if searched.is_empty() {
            return refuse("every scenario has a weight of 0", "give a scenario a weight above zero");
        }
        if !left_out.is_empty() {
            let names = Vec::from_iter(left_out.iter().map(|it| format!("\"{}\"", it.name))).join(", ");
            context.listener.note(&format!("scenarios with a weight of 0 are not run: {names}"));
        }
        if script.scenarios.len() == 1 {
            context
                .listener
                .note("there is only one scenario: to search steps alone, put each in a scenario");
        }
        let rest = Script { scenarios: Vec::new(), ..script.clone() };
        Ok(searched.into_iter().map(|scenario| (scenario, self.alone(scenario, &rest))).collect())
    }

    /// `rest` is the plan's script without its scenarios.
    fn alone(&self, scenario: &Scenario, rest: &Script) -> Plan {
        let scenario = Scenario { weight: 1.0, load: None, after: Vec::new(), ..scenario.clone() };
        Plan {
            work: Work::Script(Script { scenarios: vec![scenario], ..rest.clone() }),
            // No trial has the plan's own load, so that must not fail a check.
            load: Load::rate(1.0, Load::DEFAULT_MAX_CONNECTIONS, Duration::from_secs(1)),
            transport: self.plan.transport.clone(),
        }
    }

    /// Those on a whole run, and those that name something in this plan.
    fn requirements_of(&self, plan: &Plan) -> Result<Vec<Requirement>, Invalid> {
        let workload = plimsoll_workloads::compile(plan, &self.settings.workload)?;
        let applies =
            |it: &&Requirement| it.part.as_ref().is_none_or(|name| workload.check_part(name).is_ok());
        Ok(self.settings.requirements.iter().filter(applies).cloned().collect())
    }
}

/// An imported scenario may be named after a URL with a token in it.
fn masked(name: &str) -> String {
    secrets::mask(name).into_owned()
}
