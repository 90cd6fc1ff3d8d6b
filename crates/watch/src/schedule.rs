//! When each reading is due. Each has a share of one core to spend, and what costs more is read less often.

use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SamplingTask {
    /// The machine, and the CPU time of the tiers' processes.
    Pulse,
    Queues,
    /// Which threads run, and which wait for a disk.
    States,
    /// Each thread's times, the cgroups and disk traffic.
    Counters,
    Descriptors,
    Memory,
    /// Connections between tiers.
    Look,
    /// Unix connections alone.
    Glance,
}

struct Terms {
    chore: SamplingTask,
    first_ms: u64,
    /// The gap between readings doubles from `first_ms` up to this.
    every_ms: u64,
    share: f64,
    /// What it may spend at once, beyond its share, so that a short run is not left without readings.
    advance_ms: u64,
}

/// The gaps are uneven, so that no reading keeps step with a timer of the server's or with a cgroup's period.
const TERMS: [Terms; 8] = [
    Terms { chore: SamplingTask::Pulse, first_ms: 1000, every_ms: 1000, share: 0.004, advance_ms: 8 },
    Terms { chore: SamplingTask::Queues, first_ms: 67, every_ms: 173, share: 0.0015, advance_ms: 2 },
    Terms { chore: SamplingTask::States, first_ms: 131, every_ms: 331, share: 0.001, advance_ms: 1 },
    Terms { chore: SamplingTask::Counters, first_ms: 1010, every_ms: 1010, share: 0.001, advance_ms: 1 },
    Terms { chore: SamplingTask::Descriptors, first_ms: 470, every_ms: 970, share: 0.0005, advance_ms: 1 },
    Terms { chore: SamplingTask::Memory, first_ms: 710, every_ms: 1930, share: 0.0007, advance_ms: 0 },
    Terms { chore: SamplingTask::Look, first_ms: 45, every_ms: 1030, share: 0.0015, advance_ms: 10 },
    Terms { chore: SamplingTask::Glance, first_ms: 7, every_ms: 7, share: 0.001, advance_ms: 4 },
];

struct Account {
    terms: &'static Terms,
    due: Duration,
    gap: Duration,
    spent: Duration,
}

/// All times are from the start of the load.
pub struct Schedule {
    accounts: Vec<Account>,
    /// Multiplies the advances.
    credit: u32,
}

impl Schedule {
    pub fn new(local: bool) -> Self {
        let account = |terms: &'static Terms| {
            let first = Duration::from_millis(terms.first_ms);
            Account { terms, due: first, gap: first, spent: Duration::ZERO }
        };
        // Over SSH each reading starts a program. Glances would be of no use, and the rest need more to begin with.
        let accounts =
            TERMS.iter().filter(|terms| local || terms.chore != SamplingTask::Glance).map(account).collect();
        Self { accounts, credit: if local { 1 } else { 3 } }
    }

    pub fn next(&self) -> (SamplingTask, Duration) {
        let first = self.accounts.iter().min_by_key(|account| account.due);
        first.map_or((SamplingTask::Pulse, Duration::MAX), |account| (account.terms.chore, account.due))
    }

    /// Readings that were missed, as while the process was stopped, are not made up for.
    pub fn done(&mut self, chore: SamplingTask, began: Duration, cost: Duration) {
        for account in self.accounts.iter_mut().filter(|account| account.terms.chore == chore) {
            account.spent += cost;
            let advance = Duration::from_millis(account.terms.advance_ms) * self.credit;
            let affordable = account.spent.saturating_sub(advance).div_f64(account.terms.share);
            account.due = affordable.max(began + account.gap);
            account.gap = (account.gap * 2).min(Duration::from_millis(account.terms.every_ms));
        }
    }

    pub fn drop(&mut self, chore: SamplingTask) {
        self.accounts.retain(|account| account.terms.chore != chore);
    }

    /// Starts the pulses afresh, and gives every other reading an early turn in the new recording.
    pub fn restart(&mut self, now: Duration) {
        for account in &mut self.accounts {
            account.due = now + Duration::from_millis(account.terms.first_ms);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The chores done in a stretch of virtual time, if each costs the same.
    fn run(schedule: &mut Schedule, from: Duration, until: Duration, cost: Duration) -> Vec<SamplingTask> {
        let (mut now, mut done) = (from, Vec::new());
        while let (chore, due) = schedule.next()
            && due.max(now) < until
        {
            now = due.max(now);
            schedule.done(chore, now, cost);
            now += cost;
            done.push(chore);
        }
        done
    }

    fn times(done: &[SamplingTask], chore: SamplingTask) -> usize {
        done.iter().filter(|each| **each == chore).count()
    }

    #[test]
    fn however_costly_the_readings_they_stay_under_two_percent() {
        let length = Duration::from_secs(120);
        for cost in [10, 300, 3_000, 30_000].map(Duration::from_micros) {
            let done = run(&mut Schedule::new(true), Duration::ZERO, length, cost);
            assert!(cost * done.len() as u32 <= length.mul_f64(0.02), "{cost:?}");
            assert!(TERMS.iter().all(|terms| times(&done, terms.chore) >= 2), "{cost:?}");
        }
    }

    #[test]
    fn cheap_readings_come_at_their_usual_pace() {
        let done = run(
            &mut Schedule::new(true),
            Duration::ZERO,
            Duration::from_millis(10_500),
            Duration::from_micros(10),
        );
        assert_eq!([SamplingTask::Pulse, SamplingTask::Queues].map(|chore| times(&done, chore)), [10, 62]);
    }

    #[test]
    fn after_a_stop_nothing_is_made_up_for() {
        let (woken, cost) = (Duration::from_secs(60), Duration::from_micros(10));
        let done = run(&mut Schedule::new(true), woken, woken + Duration::from_millis(5), cost);
        assert_eq!(done.len(), TERMS.len());
    }
}
