//! Which virtual users log in before the load, and for which scenarios.

use std::time::Duration;

use plimsoll_model::plan::script::Scenario;
use plimsoll_model::plan::{Load, LoadModel};
use plimsoll_scenario::Login;

use super::{Program, ScenarioLoad, Work};
use crate::Shard;
use crate::pace::Share;

/// Users whom a ramp brings in later than this log in when they come, or their sessions might have expired.
const HORIZON: Duration = Duration::from_secs(600);
/// An open load has users for iterations that wait this long for the server, however quick its logins are.
const LEAST_WAIT: f64 = 0.1;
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
    /// A user who logs in under load does harm only if a login is costly beside an iteration. So there are users for
    /// iterations that take twice as long as a login.
    fn users(self, login_seconds: f64) -> u64 {
        let Self::ForRate { per_second, think_seconds, threads } = self else { return u64::MAX };
        let wait = (LEAST_WAIT + 2.0 * login_seconds).min(LONGEST_WAIT);
        Load::users_for(per_second, think_seconds + wait).max(threads).into()
    }
}

impl PlannedLogin {
    /// Whether the load is likely to need it, on a server whose logins take this long.
    pub fn is_wanted(&self, login_seconds: f64) -> bool {
        self.login.member <= self.demand.users(login_seconds)
    }
}

impl Program {
    /// The logins of this process's users, the most needed first.
    pub fn plan_logins(&self, portion: &Shard) -> Vec<PlannedLogin> {
        let (mut planned, mut users_before) = (Vec::new(), 0);
        for one in &self.loads {
            let lanes = one.load.most_users();
            let shares =
                portion.own.iter().filter_map(|thread| Share::of_load(*thread, portion.threads, lanes));
            for (scenario, demand, users) in self.logins_of(one, portion.threads) {
                let seats = u64::from(self.seats);
                let members = shares.clone().flat_map(|share| {
                    let ranks = 0..share.of(users.div_ceil(seats)) * seats;
                    ranks.map(move |rank| share.member(rank, seats))
                });
                planned.extend(members.map(|member| PlannedLogin {
                    login: Login { user: users_before * seats + member, member, scenario },
                    demand,
                }));
            }
            users_before += u64::from(lanes);
        }
        planned.sort_by_key(|planned| planned.login.member);
        planned
    }

    /// Whether any process has logins to make before the load.
    pub fn logs_in_first(&self) -> bool {
        self.loads.iter().any(|one| !self.logins_of(one, 1).is_empty())
    }

    /// Each scenario of the load whose users log in first, and how many of them at most.
    fn logins_of(&self, one: &ScenarioLoad, threads: u32) -> Vec<(usize, Demand, u64)> {
        // A load that waits for another may need the accounts that the other makes, and a trace shows one user's
        // steps in their order.
        let (Work::Visits(visits), [], None) = (&self.work, &one.after[..], self.trace) else {
            return Vec::new();
        };
        let (load, seats) = (&one.load, u64::from(self.seats));
        let scenarios =
            || one.scenarios.iter().map(|(index, weight)| (*index, *weight, visits.scenario(*index)));
        let (demand, most_users) = match load.model {
            LoadModel::Closed => (Demand::All, load.peak_within(HORIZON).ceil() as u64 * seats),
            LoadModel::Open { most_connections, .. } if self.is_trial || load.rotates_users => {
                (Demand::All, u64::from(most_connections) * seats)
            }
            LoadModel::Open { most_connections, .. } => {
                let think = scenarios().map(|(.., scenario)| scenario.think_before_last_request()).max();
                let (per_second, think_seconds) =
                    (load.peak_within(HORIZON), think.unwrap_or_default().as_secs_f64());
                let demand = Demand::ForRate { per_second, think_seconds, threads };
                (demand, demand.users(f64::MAX).min(u64::from(most_connections) * seats))
            }
        };
        let iterations = most_iterations(load, most_users, scenarios().map(|(.., scenario)| scenario));
        let (users, weights) =
            (most_users.min(iterations as u64), scenarios().map(|(_, weight, _)| weight).sum::<f64>());
        let plan = |(index, weight, scenario): (usize, f64, &Scenario)| {
            // Few users will ever come to a rare scenario in a short run, and there is no telling which.
            let is_rare =
                weight == 0.0 || (!self.is_trial && 4.0 * iterations * weight / weights < users as f64);
            let rows = visits.users_with_own_rows(index);
            let has_rows = load.model != LoadModel::Closed || rows >= users;
            (scenario.logs_in_first() && !is_rare && has_rows).then_some((index, demand, users.min(rows)))
        };
        scenarios().filter_map(plan).collect()
    }
}

/// An upper bound, which may be infinite.
fn most_iterations<'a>(load: &Load, users: u64, scenarios: impl Iterator<Item = &'a Scenario>) -> f64 {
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
