//! What a rule returns.

use plimsoll_model::result::{Finding, FindingId, Trust};
use plimsoll_model::show;

use crate::signals::server::UNNAMED;

/// A finding, and the best trust that a verdict with this finding can have.
#[derive(Debug)]
pub struct Alarm {
    pub finding: Finding,
    pub trust: Trust,
}

impl Alarm {
    /// `evidence` gives the numbers. `advice` begins with the one thing to do.
    pub fn new(id: FindingId, trust: Trust, evidence: String, advice: impl Into<String>) -> Self {
        // Process names, paths and log lines are untrusted text.
        let (evidence, advice) = (show::printable(&evidence), show::printable(&advice.into()));
        Self { finding: Finding { id, subject: None, confirmed: false, evidence, advice }, trust }
    }

    /// A finding that does not lower the trust.
    pub fn note(id: FindingId, evidence: String, advice: impl Into<String>) -> Self {
        Self::new(id, Trust::Good, evidence, advice)
    }

    pub fn doubt(id: FindingId, evidence: String, advice: impl Into<String>) -> Self {
        Self::new(id, Trust::Doubtful, evidence, advice)
    }

    pub fn about(mut self, subject: &str) -> Self {
        self.finding.subject = (subject != UNNAMED).then(|| show::printable(subject));
        self
    }
}
