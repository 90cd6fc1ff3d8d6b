//! Which virtual users log in before the load, and for which scenarios.

use std::time::Duration;

use plimsoll_engine::{Config, ScenarioLoad, Shard};
use plimsoll_model::plan::script::Scenario;
use plimsoll_model::plan::{Load, LoadModel};
use plimsoll_scenario::{Login, Program};

/// Users whom a ramp brings in later than this log in when they come, or their sessions might have expired.
const HORIZON: Duration = Duration::from_secs(600);
/// An open load has users for iterations that wait this long for the server, however quick its logins are.
const MIN_WAIT: f64 = 0.1;
const LONGEST_WAIT: f64 = 2.0;

/// One login that may be made before the load.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PlannedLogin {
    pub login: Login,
    demand: Demand,
}

/// How many users of a load are wanted.
#[derive(Debug, Clone, Copy)]
enum Demand {
    All,
    /// As many as a rate keeps busy. That is not known before the run: it depends on how long the server takes.
    ForRate {
        per_second: f64,
        think_seconds: f64,
        threads: u32,
    },
}

impl Demand {
    /// A user who logs in under load does harm only if a login is expensive beside an iteration. So there are users for
    /// iterations that take twice as long as a login.
    fn users(self, login_seconds: f64) -> u64 {
        let Self::ForRate { per_second, think_seconds, threads } = self else { return u64::MAX };
        let wait = (MIN_WAIT + 2.0 * login_seconds).min(LONGEST_WAIT);
        Load::users_for(per_second, think_seconds + wait).max(threads).into()
    }
}

impl PlannedLogin {
    /// Whether the load is likely to need it, on a server whose logins take this long.
    pub fn is_wanted(&self, login_seconds: f64) -> bool {
        self.login.member <= self.demand.users(login_seconds)
    }
}

pub(crate) struct Planner<'a> {
    pub program: &'a Program,
    pub config: &'a Config,
    pub is_trial: bool,
}

impl Planner<'_> {
    /// The logins of this process's users, the most needed first.
    pub fn logins_in(&self, shard: &Shard) -> Vec<PlannedLogin> {
        let mut planned = Vec::new();
        for one in &self.config.loads {
            for (scenario, demand, users) in self.logins_of(one, shard.threads()) {
                planned.extend(self.config.users_in(shard, one, users).into_iter().map(|user| {
                    PlannedLogin {
                        login: Login { user: user.in_run, member: user.in_load, scenario },
                        demand,
                    }
                }));
            }
        }
        planned.sort_by_key(|planned| planned.login.member);
        planned
    }

    /// Whether any process has logins to make before the load.
    pub fn has_any(&self) -> bool {
        self.config.loads.iter().any(|one| !self.logins_of(one, 1).is_empty())
    }

    /// Each scenario of the load whose users log in first, and how many of them at most.
    fn logins_of(&self, one: &ScenarioLoad, threads: u32) -> Vec<(usize, Demand, u64)> {
        // A load that waits for another may need the accounts that the other makes.
        if !one.after.is_empty() {
            return Vec::new();
        }
        let (load, per_slot) = (&one.load, u64::from(self.config.users_per_slot));
        let scenarios =
            || one.scenarios.iter().map(|(index, weight)| (*index, *weight, self.program.scenario(*index)));
        let (demand, max_users) = match load.model {
            LoadModel::Closed => (Demand::All, load.peak_within(HORIZON).ceil() as u64 * per_slot),
            LoadModel::Open { max_connections, .. } if self.is_trial || load.rotates_users => {
                (Demand::All, u64::from(max_connections) * per_slot)
            }
            LoadModel::Open { max_connections, .. } => {
                let think = scenarios().map(|(.., scenario)| scenario.think_before_last_request()).max();
                let (per_second, think_seconds) =
                    (load.peak_within(HORIZON), think.unwrap_or_default().as_secs_f64());
                let demand = Demand::ForRate { per_second, think_seconds, threads };
                (demand, demand.users(f64::MAX).min(u64::from(max_connections) * per_slot))
            }
        };
        let iterations = max_iterations(load, max_users, scenarios().map(|(.., scenario)| scenario));
        let (users, weights) =
            (max_users.min(iterations as u64), scenarios().map(|(_, weight, _)| weight).sum::<f64>());
        let plan = |(index, weight, scenario): (usize, f64, &Scenario)| {
            // Few users will ever come to a rare scenario in a short run, and there is no telling which.
            let is_rare =
                weight == 0.0 || (!self.is_trial && 4.0 * iterations * weight / weights < users as f64);
            let rows = self.program.users_with_own_rows(index);
            let has_rows = load.model != LoadModel::Closed || rows >= users;
            (scenario.logs_in_first() && !is_rare && has_rows).then_some((index, demand, users.min(rows)))
        };
        scenarios().filter_map(plan).collect()
    }
}

/// An upper bound, which may be infinite.
fn max_iterations<'a>(load: &Load, users: u64, scenarios: impl Iterator<Item = &'a Scenario>) -> f64 {
    let seconds = load.duration.map_or(f64::INFINITY, |duration| (load.warmup + duration).as_secs_f64());
    let in_the_time = match load.model {
        LoadModel::Open { .. } => (load.peak() * seconds).ceil(),
        LoadModel::Closed => {
            let think = scenarios.map(Scenario::think_time).min().unwrap_or_default().as_secs_f64();
            // The think time is the longest that can be drawn.
            users as f64 * (1.0 + 2.0 * seconds / think)
        }
    };
    let count = load.iterations.filter(|_| load.warmup.is_zero());
    count.map_or(in_the_time, |count| in_the_time.min(count as f64))
}
