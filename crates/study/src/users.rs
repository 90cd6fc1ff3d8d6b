//! The virtual users of a study whose plan logs in.
//!
//! They log in before a trial and stay logged in. A trial at a rate has only those users, because a login under load
//! would slow the others, so that still more users would be needed. Neither their number nor expired sessions may
//! become the limit that the study finds.

use plimsoll_model::plan::Load;
use plimsoll_model::result::{ErrorKind, Measurement, Model};

use crate::trial::iterations::{self, Iterations};
use crate::trial::rejection::LOGGED_OUT;

/// The pool has enough users for iterations that take this many times as long as on an idle server, plus this margin.
const SLOWDOWN: f64 = 4.0;
const SPARE_SECONDS: f64 = 0.1;
/// If more than this share of the iterations had to wait for a user, the users may have been too few.
const MAX_WAITED_SHARE: f64 = 0.005;
const GROWTH: f64 = 1.5;
/// If the larger pool raises the throughput by less than this ratio, the server is the limit.
const MIN_GAIN: f64 = 1.15;
/// A user whose session has expired fails in every iteration. A smaller share of failures is caused by the server,
/// which a repeated trial would hide.
const MIN_REJECTED_SHARE: f64 = 0.01;

#[derive(Debug, Default)]
pub struct UserPool {
    users: u32,
    /// The shortest time that an iteration has waited for the server, as the mean of a trial.
    iteration_seconds: Option<f64>,
    /// The throughput of the last trial, which is being repeated with more users.
    served_with_fewer: Option<f64>,
    /// A throughput that more users did not raise.
    plateau: f64,
    /// As in the first trial after the users logged in.
    after_login: Option<LogoutSignals>,
}

/// Why a trial must be run again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    WithMoreUsers,
    AfterLoggingInAgain,
}

/// Shares of the responses that rise when users are no longer logged in.
#[derive(Debug, Clone, Copy)]
struct LogoutSignals {
    /// With a status of [`LOGGED_OUT`].
    unauthorized: f64,
    /// With any status that does not mean overload, or by a check.
    rejected: f64,
    redirected: f64,
}

impl LogoutSignals {
    fn of(run: &Measurement) -> Self {
        let share = |count: u64| count as f64 / run.statuses_in(0..=u16::MAX).max(1) as f64;
        let overloaded = run.statuses_in(429..=429) + run.statuses_in(500..=599);
        let failed: u64 = [ErrorKind::Status, ErrorKind::Check, ErrorKind::Redirect]
            .map(|kind| run.errors_of(kind))
            .iter()
            .sum();
        Self {
            unauthorized: share(LOGGED_OUT.iter().map(|status| run.statuses_in(*status..=*status)).sum()),
            rejected: share(failed.saturating_sub(overloaded)),
            redirected: share(run.statuses_in(300..=399) - run.statuses_in(304..=304)),
        }
    }

    fn have_risen_from(self, fresh: Self) -> bool {
        // A share that was high already cannot double, so halfway to all of them is enough.
        let doubled = |share: f64| (2.0 * share).min((1.0 + share) / 2.0);
        self.unauthorized > doubled(fresh.unauthorized)
            || self.rejected > doubled(fresh.rejected) + MIN_REJECTED_SHARE
            || self.redirected > 1.25 * fresh.redirected + 0.02
    }
}

impl UserPool {
    /// How many users a trial at this rate has, if it may have `max`.
    pub fn users_for(&mut self, rate: f64, think_seconds: f64, max: u32) -> u32 {
        let seconds = think_seconds + SPARE_SECONDS + SLOWDOWN * self.iteration_seconds.unwrap_or(0.0);
        self.users = self.users.max(Load::users_for(rate, seconds)).min(max);
        self.users
    }

    /// The users' sessions have been dropped.
    pub fn log_out(&mut self) {
        self.after_login = None;
    }

    /// Learns from a trial, which could have had `max` users.
    pub fn review(&mut self, run: &Measurement, max: u32) -> Option<Repeat> {
        let signals = LogoutSignals::of(run);
        if signals.have_risen_from(*self.after_login.get_or_insert(signals)) {
            return Some(Repeat::AfterLoggingInAgain);
        }
        let seconds = run
            .service_ms
            .mean
            .zip(iterations::requests_per_iteration(run))
            .map(|(ms, requests)| ms * requests / 1e3);
        self.iteration_seconds = self.iteration_seconds.into_iter().chain(seconds).reduce(f64::min);

        let served = run.requests.ok_per_second.unwrap_or(0.0);
        let with_fewer = self.served_with_fewer.take();
        let waited = run.generator.waited_for_connection as f64
            > MAX_WAITED_SHARE * Iterations::of(run).started as f64;
        if run.setup.load.model == Model::Closed || !waited || self.users >= max {
            return None;
        }
        if with_fewer.is_some_and(|before| served <= MIN_GAIN * before) {
            self.plateau = served;
        }
        if served <= MIN_GAIN * self.plateau && (served > 0.0 || with_fewer.is_some()) {
            return None;
        }
        self.served_with_fewer = Some(served);
        self.users = (f64::from(self.users) * GROWTH).ceil() as u32;
        Some(Repeat::WithMoreUsers)
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{Part, Status};

    use super::*;

    /// One second at `rate`, on a server that takes `seconds` per request and serves at most `limit` req/s.
    fn trial(rate: f64, users: u32, seconds: f64, limit: f64) -> Measurement {
        let served = rate.min(limit).min(f64::from(users) / seconds);
        let part = Part { begun: served as u64, ..Part::default() };
        let mut run = Measurement { seconds: 1.0, iterations: Some(part), ..Measurement::default() };
        run.setup.load.model = Model::Open;
        (run.requests.sent, run.requests.ok_per_second) = (served as u64, Some(served));
        run.service_ms.mean = Some(1e3 * if served < rate { f64::from(users) / served } else { seconds });
        run.generator.waited_for_connection = (rate - served) as u64;
        run.statuses.insert(Status(200), served as u64);
        run
    }

    /// The throughput of the trial that counts, and how many trials were run.
    fn settle(pool: &mut UserPool, rate: f64, seconds: f64, limit: f64) -> (f64, u32) {
        let attempt = |count| {
            let run = trial(rate, pool.users_for(rate, 0.0, 1_000), seconds, limit);
            pool.review(&run, 1_000).is_none().then(|| (run.requests.ok_per_second.unwrap(), count))
        };
        (1..20).find_map(attempt).unwrap()
    }

    #[test]
    fn the_number_of_users_is_never_the_limit() {
        let mut pool = UserPool::default();
        assert_eq!(settle(&mut pool, 10.0, 2.0, 1e9), (10.0, 2));
        // This server slows down under load, but is never saturated.
        let mut pool = UserPool::default();
        assert_eq!(settle(&mut pool, 10.0, 0.01, 1e9), (10.0, 1));
        assert_eq!(settle(&mut pool, 200.0, 1.0, 1e9).0, 200.0);
    }

    #[test]
    fn a_saturated_server_is_given_more_users_only_once() {
        let mut pool = UserPool::default();
        let trials =
            [10.0, 80.0, 160.0, 160.0, 103.0, 125.0].map(|rate| settle(&mut pool, rate, 0.02, 100.0).1);
        assert_eq!(trials, [1, 1, 2, 1, 1, 1]);
        assert!(pool.users < 70, "{pool:?}");
    }

    #[test]
    fn users_log_in_again_when_they_begin_to_be_rejected_or_redirected() {
        for status in [401, 302] {
            let mut expired = trial(10.0, 9, 0.01, 1e9);
            expired.statuses.insert(Status(status), 3);
            expired.errors.extend((status == 401).then_some((ErrorKind::Status, 3)));
            let mut pool = UserPool::default();
            assert_eq!(pool.review(&trial(10.0, 9, 0.01, 1e9), 9), None);
            assert_eq!(pool.review(&expired, 9), Some(Repeat::AfterLoggingInAgain));
            // If that does not help, it is how the server answers.
            pool.log_out();
            assert_eq!([pool.review(&expired, 9), pool.review(&expired, 9)], [None, None]);
        }
    }

    /// A trial of 1,000 requests, of which `failed` get this status.
    fn failing(status: u16, failed: u64) -> Measurement {
        let mut run = trial(1_000.0, 99, 0.01, 1e9);
        run.statuses.extend([(Status(200), 1_000 - failed), (Status(status), failed)]);
        run.errors.insert(ErrorKind::Status, failed);
        run
    }

    #[test]
    fn users_log_in_again_even_if_most_sessions_expired_in_their_first_trial() {
        let mut pool = UserPool::default();
        assert_eq!(pool.review(&failing(401, 760), 99), None);
        assert_eq!(pool.review(&failing(401, 1_000), 99), Some(Repeat::AfterLoggingInAgain));
    }

    #[test]
    fn a_trial_is_not_thrown_away_for_a_stray_failure() {
        let mut pool = UserPool::default();
        let repeats = [0, 3, 300].map(|failed| pool.review(&failing(404, failed), 99));
        assert_eq!(repeats, [None, None, Some(Repeat::AfterLoggingInAgain)]);
    }

    #[test]
    fn new_logins_do_not_make_a_saturated_server_ask_for_more_users() {
        let mut pool = UserPool::default();
        let mut overload = |expired: bool| {
            let run = trial(160.0, pool.users_for(160.0, 0.0, 1_000), 0.02, 100.0);
            let repeat = pool.review(&if expired { failing(401, 500) } else { run }, 1_000);
            if expired {
                pool.log_out();
            }
            repeat
        };
        let repeats = [false, true, false].map(&mut overload);
        assert_eq!(repeats, [Some(Repeat::WithMoreUsers), Some(Repeat::AfterLoggingInAgain), None]);
    }
}
