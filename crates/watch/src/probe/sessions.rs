//! The states of PostgreSQL's sessions. It writes them into the titles of its processes, which anyone may read.

use std::collections::BTreeMap;
use std::io;

use plimsoll_model::result::Sessions;

use super::interface::{Context, Probe, Summary};
use crate::procfs::process::{Stat, paths};
use crate::schedule::Budget;
use crate::stats::rounded;
use crate::topology::Topology;

const PROCESSES_PER_SAMPLE: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Connecting,
    Idle,
    IdleInTransaction,
    Active,
    WaitingForLock,
}

#[derive(Default)]
pub struct SessionProbe {
    tier: usize,
    samples: u32,
    states: BTreeMap<State, f64>,
    commands: BTreeMap<String, u32>,
}

impl SessionProbe {
    pub fn new(tier: usize) -> Self {
        Self { tier, ..Self::default() }
    }
}

impl Probe for SessionProbe {
    fn budget(&self) -> Budget {
        Budget::WAITS
    }

    fn sample(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let mut all = topology.processes_of(self.tier);
        all.retain(|stat| stat.is_fork() && matches!(&*stat.name, "postgres" | "postmaster"));
        let chosen: Vec<&Stat> = fastrand::choose_multiple(all.iter().copied(), PROCESSES_PER_SAMPLE);
        for title in topology.machine.fs().read_all(&paths(&chosen, "cmdline"))?.iter().flatten() {
            let Some((state, command)) = parse(title) else { continue };
            *self.states.entry(state).or_default() += all.len() as f64 / chosen.len() as f64;
            command
                .into_iter()
                .for_each(|command| *self.commands.entry(command.to_owned()).or_default() += 1);
        }
        self.samples += 1;
        Ok(())
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let mean = |state| rounded(self.states.get(&state).unwrap_or(&0.0) / f64::from(self.samples));
        summary.host.tiers[self.tier].sessions = (!self.states.is_empty()).then(|| Sessions {
            connecting: mean(State::Connecting),
            idle: mean(State::Idle),
            idle_in_transaction: mean(State::IdleInTransaction),
            active: mean(State::Active),
            waiting_for_lock: mean(State::WaitingForLock),
            command: self
                .commands
                .iter()
                .max_by_key(|(_, count)| **count)
                .map(|(command, _)| command.clone()),
        });
    }
}

/// A session's title is `postgres: [CLUSTER: ]USER DATABASE CLIENT STATE`. Only the state and its command are kept.
fn parse(title: &str) -> Option<(State, Option<&str>)> {
    let title = title.trim_end_matches(['\0', ' ', '\n']).trim_end_matches(" (aborted)");
    let (_, state) = title.rsplit_once("[local] ").or_else(|| title.rsplit_once(") "))?;
    let command = state.split(' ').next().filter(|word| word.bytes().all(|byte| byte.is_ascii_uppercase()));
    let state = match state {
        "idle" => State::Idle,
        "idle in transaction" => State::IdleInTransaction,
        "authentication" | "startup" => State::Connecting,
        _ if state.ends_with(" waiting") => State::WaitingForLock,
        // A replica's stream is no session.
        _ => command.map(|_| State::Active)?,
    };
    Some((state, command))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_state_of_sessions_only() {
        for (title, expected) in [
            (
                "15/main: app shop 127.0.0.1(51234) UPDATE waiting\0\0",
                Some((State::WaitingForLock, Some("UPDATE"))),
            ),
            ("app shop [local] SELECT", Some((State::Active, Some("SELECT")))),
            ("app shop ::1(5) idle in transaction (aborted)", Some((State::IdleInTransaction, None))),
            ("app shop [local] idle   ", Some((State::Idle, None))),
            ("walsender copy 10.0.0.2(4000) streaming 0/3000148", None),
            ("checkpointer ", None),
        ] {
            assert_eq!(parse(&format!("postgres: {title}")), expected, "{title}");
        }
    }
}
