//! One load test: its work, its load and its transport.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::load::Load;
use super::lua::LuaScript;
use super::request::{Request, Target};
use super::script::{self, Script};
use super::transport::Transport;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub work: Work,
    /// Shared by all scenarios that have no load of their own.
    pub load: Load,
    pub transport: Transport,
}

/// What a virtual user does in one iteration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// The same bytes every time, with nothing kept of the response.
    Request(Request),
    Script(Script),
    Lua(LuaScript),
}

impl Plan {
    pub fn of_request(request: Request, load: Load, transport: Transport) -> Self {
        Self { work: Work::Request(request), load, transport }
    }

    pub fn script(&self) -> Option<&Script> {
        match &self.work {
            Work::Request(_) | Work::Lua(_) => None,
            Work::Script(script) => Some(script),
        }
    }

    pub fn crash(&self) -> Option<&script::Crash> {
        self.script()?.crash.as_deref()
    }

    /// The same work under another load, which replaces the scenarios' own as well.
    #[must_use]
    pub fn with_load(&self, load: Load) -> Self {
        let mut plan = Self { load, ..self.clone() };
        if let Work::Script(script) = &mut plan.work {
            for scenario in &mut script.scenarios {
                (scenario.load, scenario.after) = (None, Vec::new());
            }
        }
        plan
    }

    pub(super) fn set_warmup(&mut self, warmup: Duration) {
        self.load.warmup = warmup;
        if let Work::Script(script) = &mut self.work {
            script
                .scenarios
                .iter_mut()
                .flat_map(|scenario| &mut scenario.load)
                .for_each(|own| own.warmup = warmup);
        }
    }

    /// Each of the concurrent loads, with the indices of the scenarios that share it.
    pub fn loads(&self) -> Vec<(&Load, Vec<usize>)> {
        let Some(script) = self.script() else { return vec![(&self.load, vec![0])] };
        let scenarios = || script.scenarios.iter().enumerate();
        let sharing: Vec<usize> =
            scenarios().filter(|(_, scenario)| scenario.load.is_none()).map(|(index, _)| index).collect();
        let own = scenarios().filter_map(|(index, scenario)| Some((scenario.load.as_ref()?, vec![index])));
        (!sharing.is_empty()).then_some((&self.load, sharing)).into_iter().chain(own).collect()
    }

    /// All the loads as one, for describing the run.
    pub fn whole_load(&self) -> Load {
        let loads = self.loads().into_iter().map(|(load, _)| load.clone());
        let whole = loads.reduce(|all, one| all.beside(&one)).unwrap_or_else(|| self.load.clone());
        let mut scenarios = self.script().into_iter().flat_map(|script| &script.scenarios);
        // When one waits for another, the end of the last is unknown.
        Load { duration: whole.duration.filter(|_| scenarios.all(|one| one.after.is_empty())), ..whole }
    }

    /// A URL on each origin that the user named, the main one first.
    pub fn targets(&self) -> &[Target] {
        match &self.work {
            Work::Request(request) | Work::Lua(LuaScript { request, .. }) => {
                std::slice::from_ref(&request.target)
            }
            Work::Script(script) => &script.origins.named,
        }
    }

    /// The targets, and those that redirects and assets may lead to.
    pub fn reachable(&self) -> impl Iterator<Item = &Target> {
        self.targets().iter().chain(self.script().into_iter().flat_map(|script| &script.origins.allowed))
    }

    /// The URL, or the plan's name.
    pub fn title(&self) -> String {
        match &self.work {
            Work::Request(request) => request.target.to_string(),
            Work::Script(script) => script.name.clone(),
            Work::Lua(lua) => lua.request.target.to_string(),
        }
    }

    /// Whether the users of any scenario log in before the load.
    pub fn logs_in_first(&self) -> bool {
        self.script().is_some_and(|script| script.scenarios.iter().any(script::Scenario::logs_in_first))
    }

    /// The longest think time of an iteration.
    pub fn think_time(&self) -> Duration {
        let scenarios = self.script().into_iter().flat_map(|script| &script.scenarios);
        scenarios.map(script::Scenario::think_time).max().unwrap_or_default()
    }

    /// How long an open load takes until every step runs at its full rate.
    pub fn settling_time(&self) -> Duration {
        let scenarios = self.script().into_iter().flat_map(|script| &script.scenarios);
        scenarios.map(script::Scenario::think_before_last_request).max().unwrap_or_default()
    }
}
