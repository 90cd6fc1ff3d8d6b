//! What each tier spent on one request.

use plimsoll_model::result::{AcceptedBasis, Stack};

use crate::stats::rounded;

/// Computes each tier's CPU and connections per request, for the `requests` that ended in the measured `seconds`.
pub fn add_per_request_costs(stack: &mut Stack, requests: u64, seconds: f64) {
    for host in &mut stack.hosts {
        // A machine that was lost saw only the first part of them.
        let requests =
            requests as f64 * if host.lost.is_some() { (host.seconds / seconds).min(1.0) } else { 1.0 };
        let per_request = |total: f64| (requests >= 1.0).then(|| rounded(total / requests));
        for tier in &mut host.tiers {
            tier.cpu.us_per_request = tier.cpu.seconds.and_then(|seconds| per_request(seconds * 1e6));
            for accepted in tier.accepted.iter_mut().chain(&mut tier.accepted_from_itself) {
                // If most connections had closed by the next scan, those seen are a small and unknown fraction.
                let known = accepted.basis != AcceptedBasis::AtLeast
                    || accepted.kept_share.is_some_and(|kept| kept >= 0.5);
                accepted.per_request = per_request(accepted.connections as f64).filter(|_| known);
            }
        }
    }
}
