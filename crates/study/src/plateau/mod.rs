//! More load that gave no more throughput, and whether that confirms a cause.
//!
//! A plateau shows that something is full, and not what. The requests that the higher load added must wait somewhere,
//! so `growth` finds where, and a cause is confirmed only if they waited for it. A limit at which no request waits
//! needs `direct` evidence instead.

mod direct;
mod growth;
#[cfg(test)]
mod tests;

use plimsoll_model::result::{Finding, FindingId, Level, RunResult};
use plimsoll_model::show;

use growth::Growth;

/// Whether more load gave no more throughput, or too little to count. Both arguments are ratios.
pub fn is_flat(load_ratio: f64, throughput_ratio: f64) -> bool {
    load_ratio > 1.05 && throughput_ratio.ln() < 0.4 * load_ratio.ln()
}

/// Two runs with about the same throughput.
pub struct Plateau<'a> {
    /// A clause that says so.
    pub description: String,
    pub lighter: (Level, &'a RunResult),
    pub heavier: (Level, &'a RunResult),
    /// The mean latency at the study's lightest load.
    pub lightest_ms: Option<f64>,
}

impl Plateau<'_> {
    /// Decides whether the leading finding is confirmed, and adds to its evidence where the added requests waited.
    pub fn examine(&self, finding: &mut Finding) {
        let (lighter, heavier) = (self.lighter.1, self.heavier.1);
        finding.confirmed = direct::was_seen(finding, &heavier.measurement);
        if finding.confirmed {
            add_sentence(finding, &show::capitalised(&self.description));
            return;
        }
        let Some(growth) = Growth::between(lighter, heavier) else { return };
        let is_a_cause = finding.id != FindingId::ServerSaturated;
        // The listen queue of any saturated server overflows, and a rate limiter that delays looks like any other wait.
        let has_a_place = !matches!(finding.id, FindingId::AcceptQueue | FindingId::RateLimited);
        let can_be_confirmed = is_a_cause && has_a_place;
        let includes_replicas = finding.id != FindingId::UnevenBackends;
        finding.confirmed = can_be_confirmed && growth.went_to_the_limit(includes_replicas);
        add_sentence(finding, &format!("{}, {growth}", self.loads()));
        if is_a_cause && !finding.confirmed {
            add_sentence(finding, "That does not confirm this cause");
        }
    }

    fn loads(&self) -> String {
        match (self.lighter.0, self.heavier.0) {
            (Level::Connections(users), to) => format!("From {} to {to}", show::count(users.into())),
            (from, to) => format!("From {from} to {to}"),
        }
    }
}

fn add_sentence(finding: &mut Finding, sentence: &str) {
    finding.evidence = format!("{} {sentence}.", finding.evidence).trim_start().to_owned();
}
