//! Limits at which no request waits in the server: the load generator's, those that reject load, and a link.

use plimsoll_model::result::{Descriptors, Finding, FindingId, LogErrorKind, Measurement};

const TOO_MANY_REQUESTS: u16 = 429;
/// A smaller share of the responses with that status does not explain a plateau.
const MIN_REJECTED: f64 = 0.01;
/// A process with this share of its descriptors open is at its limit: samples miss the peak.
const FULL_DESCRIPTORS: f64 = 0.95;

/// Whether the limit itself was measured, or the server named it. The same findings can also be inferred from the shape
/// of the client's latencies and errors, which other causes have too.
pub fn was_seen(finding: &Finding, run: &Measurement) -> bool {
    use LogErrorKind::{ClientConnections, Connections, Ports, RateLimit};
    let logged = |kinds: &[LogErrorKind]| kinds.iter().any(|kind| run.logs.first_error(*kind).is_some());
    let hosts = || run.stack.iter().flat_map(|stack| &stack.hosts);
    match finding.id {
        FindingId::GeneratorCpu | FindingId::GeneratorLimit | FindingId::Memory => true,
        FindingId::RateLimited => {
            let rejected = run.statuses_in(TOO_MANY_REQUESTS..=TOO_MANY_REQUESTS);
            logged(&[RateLimit]) || rejected as f64 > MIN_REJECTED * run.statuses.values().sum::<u64>() as f64
        }
        FindingId::ServerConnectionLimit => {
            logged(&[Connections, ClientConnections, LogErrorKind::Descriptors])
                || hosts().flat_map(|host| &host.tiers).flat_map(|tier| &tier.descriptors).any(are_used_up)
        }
        FindingId::UpstreamConnections => logged(&[Ports]),
        FindingId::Bandwidth => {
            hosts().flat_map(|host| &host.links).any(|link| finding.subject.as_ref() == Some(&link.name))
        }
        _ => false,
    }
}

fn are_used_up(descriptors: &Descriptors) -> bool {
    descriptors
        .limit
        .is_some_and(|limit| descriptors.fullest_process as f64 >= FULL_DESCRIPTORS * limit as f64)
}
