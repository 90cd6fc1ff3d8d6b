//! The budgets of the real probes, in virtual time.

use std::time::Duration;

use super::Generator;
use crate::machine::Machine;
use crate::recording::Recording;
use crate::schedule::{Budget, Pace, Schedule};
use crate::topology::Topology;
use crate::topology::backends::BackendSearch;

/// The budgets of a machine with one tier.
fn budgets() -> Vec<Budget> {
    let mut topology = Topology::new(Machine::local(), Vec::new()).unwrap();
    let mut server = std::process::Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    topology.refresh_processes(crate::topology::Refresh::All).unwrap();
    assert!(topology.watch_matching(|stat| stat.pid == server.id()).unwrap());
    let recording = Recording::start(&mut topology, &mut BackendSearch::start(), Generator::Own).unwrap();
    server.wait().unwrap();
    let mut budgets: Vec<Budget> = recording.budgets().collect();
    budgets.sort_by_key(|budget| budget.name);
    budgets.dedup();
    budgets
}

/// The names of the budgets that are sampled between two times, if each sample has the same cost.
fn run(from: Duration, until: Duration, cost: Duration, pace: Pace) -> Vec<&'static str> {
    let mut schedule = Schedule::new(true);
    schedule.add(budgets());
    let (mut now, mut sampled) = (from, Vec::new());
    while let (budget, due) = schedule.next()
        && due.max(now) < until
    {
        now = due.max(now);
        schedule.charge(budget, now, cost, pace);
        now += cost;
        sampled.push(budget.name);
    }
    sampled
}

fn times(sampled: &[&str], name: &str) -> usize {
    sampled.iter().filter(|each| **each == name).count()
}

#[test]
fn however_expensive_the_samples_they_stay_under_two_percent() {
    let length = Duration::from_secs(120);
    for cost in [10, 300, 3_000, 30_000].map(Duration::from_micros) {
        let sampled = run(Duration::ZERO, length, cost, Pace::Budgeted);
        assert!(cost * sampled.len() as u32 <= length.mul_f64(0.02), "{cost:?}");
        assert!(budgets().iter().all(|budget| times(&sampled, budget.name) >= 2), "{cost:?}");
    }
}

#[test]
fn cheap_and_urgent_samples_come_at_their_usual_period() {
    for (cost, pace) in [(10, Pace::Budgeted), (500, Pace::Urgent)] {
        let sampled = run(Duration::ZERO, Duration::from_millis(10_500), Duration::from_micros(cost), pace);
        assert_eq!(["interval", "listen queues"].map(|name| times(&sampled, name)), [10, 62]);
    }
}

#[test]
fn samples_missed_during_a_suspension_are_not_made_up() {
    let (woken, cost) = (Duration::from_secs(60), Duration::from_micros(10));
    assert_eq!(run(woken, woken + Duration::from_millis(5), cost, Pace::Budgeted).len(), budgets().len());
}

#[test]
fn a_probe_that_is_done_is_not_sampled_again() {
    assert_eq!(
        run(Duration::ZERO, Duration::from_secs(60), Duration::ZERO, Pace::Done).len(),
        budgets().len()
    );
}
