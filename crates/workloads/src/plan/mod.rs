//! A plan's scenarios. The `scenario` crate interprets them; [`users`] connects it to the engine, and [`logins`] logs
//! users in before the load.

mod logins;
mod users;

use plimsoll_engine::{
    Config, LoadThread, LoggedIn, LoginProgress, LoginThread, Profile, Shard, WorkloadFactory,
};
use plimsoll_metrics::Store;
use plimsoll_model::Invalid;
use plimsoll_model::plan::{Plan, Script};
use plimsoll_model::result::Measurement;
use plimsoll_scenario::{CounterShard, Program};
use users::PlanUsers;

use crate::encoder::RequestEncoder;
use crate::options::Options;

pub(crate) struct PlanFactory {
    program: Program,
    encoder: RequestEncoder,
    profile: Profile,
    /// The run is one of a study's, which has chosen the number of users for it.
    is_trial: bool,
    trace: Option<fn(&str)>,
}

impl PlanFactory {
    pub fn new(plan: &Plan, script: &Script, options: &Options) -> Result<Self, Invalid> {
        if plan.transport.pipeline > 1 {
            return Err(Invalid::new(
                "a pipeline repeats one fixed request, without waiting for responses",
                "drop --pipeline, or use a plain URL with no templates, cookies, redirects or assets",
            ));
        }
        let sessions = options.sessions.clone().unwrap_or_default();
        let mut program = Program::compile(plan, script, &options.counters, sessions)?;
        program.observer = options.step_observer.clone();
        program.monitor(&options.monitored_parts);
        let fetches = script.fetches();
        let profile = Profile {
            sends_long_requests: fetches.iter().any(|fetch| fetch.body.is_some()),
            is_expensive: true,
            parallel_requests: fetches
                .iter()
                .any(|fetch| fetch.page)
                .then(|| program.max_parallel_requests()),
        };
        let (encoder, is_trial) = (RequestEncoder::new(&plan.transport), options.sessions.is_some());
        Ok(Self { program, encoder, profile, is_trial, trace: options.trace })
    }

    fn users(&self, config: &Config) -> PlanUsers<'_> {
        PlanUsers::new(&self.program, self.encoder, config, self.trace)
    }

    /// `None` for a trace, which shows one user's steps in their order.
    fn login_planner<'a>(&'a self, config: &'a Config) -> Option<logins::Planner<'a>> {
        self.trace.is_none().then_some(logins::Planner {
            program: &self.program,
            config,
            is_trial: self.is_trial,
        })
    }
}

impl WorkloadFactory for PlanFactory {
    fn profile(&self) -> Profile {
        self.profile
    }

    /// Leaves to other processes the rows and counts that are theirs.
    fn prepare(&mut self, config: &Config, shard: &Shard) -> Result<(), Invalid> {
        if !shard.is_whole() {
            let loads = config.loads.iter().map(|load| {
                let scenarios = load.scenarios.iter().map(|(scenario, _)| *scenario).collect();
                (scenarios, CounterShard { own: shard.own_slots(load.slots()), period: load.slots().into() })
            });
            self.program.set_shard(&Vec::from_iter(loads));
        }
        Ok(())
    }

    fn run_thread<'p>(&'p self, thread: LoadThread<'p>) {
        let users = self.users(thread.config());
        thread.run(users);
    }

    fn logs_in_first(&self, config: &Config) -> bool {
        self.login_planner(config).is_some_and(|planner| planner.has_any())
    }

    fn log_in<'p>(
        &'p self,
        thread: LoginThread<'p>,
        go_on: &mut dyn FnMut(LoginProgress) -> bool,
    ) -> Option<LoggedIn> {
        let planned = self.login_planner(thread.config)?.logins_in(thread.shard);
        let users = self.users(thread.config).for_logins();
        (!planned.is_empty()).then(|| logins::log_in(thread, users, planned, go_on))
    }

    fn stop(&self) {
        self.program.stop();
    }

    fn summarize(&self, metrics: &mut Store, run: &mut Measurement) {
        self.program.summarize(metrics, run);
    }

    fn check_part(&self, name: &str) -> Result<(), Vec<&str>> {
        if self.program.has_part(name) { Ok(()) } else { Err(self.program.part_names().collect()) }
    }
}
