//! Decides when each probe is sampled. Each has a share of one core, and an expensive one is sampled less often.

use std::time::Duration;

/// How often a probe is sampled, and how much CPU it may use.
///
/// Choose an odd period, so that samples do not fall in step with a server's timer or a cgroup's period.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Budget {
    pub name: &'static str,
    pub first_ms: u64,
    /// The period doubles from `first_ms` up to this.
    pub every_ms: u64,
    /// The share of one core.
    pub share: f64,
    /// CPU time that it may use beyond its share, so that a short run still gets samples.
    pub burst_ms: u64,
}

impl Budget {
    /// For the end of each interval of the time series, which also refreshes the process table.
    pub const INTERVAL: Self =
        Self { name: "interval", first_ms: 1000, every_ms: 1000, share: 0.003, burst_ms: 8 };
    /// For what threads, locks and sessions wait for, which are sampled together to save waking up.
    pub const WAITS: Self = Self { name: "waits", first_ms: 131, every_ms: 173, share: 0.002, burst_ms: 6 };
    /// For cumulative counters, whose first and last readings matter most.
    pub const COUNTERS: Self =
        Self { name: "counters", first_ms: 1010, every_ms: 1010, share: 0.001, burst_ms: 1 };
}

/// What a probe asks for after a sample. Of the probes that share a budget, the greatest counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// No more samples in this run.
    Done,
    Budgeted,
    /// This sample is not charged to the budget, so the next is not delayed. The probe must bound how often it asks.
    Urgent,
}

struct Account {
    budget: Budget,
    /// `None` when it is done.
    due: Option<Duration>,
    period: Duration,
    spent: Duration,
}

/// All times are from the start of the load.
pub struct Schedule {
    accounts: Vec<Account>,
    burst_factor: u32,
}

impl Schedule {
    pub fn new(is_local: bool) -> Self {
        // On a remote machine each sample starts a program, so the first few need a larger burst.
        Self { accounts: Vec::new(), burst_factor: if is_local { 1 } else { 3 } }
    }

    /// Adds the budgets that it does not have yet.
    pub fn add(&mut self, budgets: impl IntoIterator<Item = Budget>) {
        for budget in budgets {
            if self.accounts.iter().all(|account| account.budget != budget) {
                let first = Duration::from_millis(budget.first_ms);
                self.accounts.push(Account {
                    budget,
                    due: Some(first),
                    period: first,
                    spent: Duration::ZERO,
                });
            }
        }
    }

    /// The budget that is due next, and when.
    pub fn next(&self) -> (Budget, Duration) {
        let pending = self.accounts.iter().filter_map(|account| Some((account.budget, account.due?)));
        pending.min_by_key(|(_, due)| *due).unwrap_or((Budget::INTERVAL, Duration::MAX))
    }

    /// Schedules the sample after one that began at `began`. Missed samples, as during a suspension, are not made up.
    pub fn charge(&mut self, budget: Budget, began: Duration, cost: Duration, pace: Pace) {
        let Some(account) = self.accounts.iter_mut().find(|account| account.budget == budget) else { return };
        if pace != Pace::Urgent {
            account.spent += cost;
        }
        let burst = Duration::from_millis(budget.burst_ms) * self.burst_factor;
        let affordable = account.spent.saturating_sub(burst).div_f64(budget.share);
        account.due = (pace != Pace::Done).then(|| affordable.max(began + account.period));
        account.period = (account.period * 2).min(Duration::from_millis(budget.every_ms));
    }

    /// Starts a new interval, and gives every probe an early sample in the new recording.
    pub fn restart(&mut self, now: Duration) {
        for account in &mut self.accounts {
            account.due = account.due.map(|_| now + Duration::from_millis(account.budget.first_ms));
        }
    }
}
