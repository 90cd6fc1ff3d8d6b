//! Rules for a run in which no full resource was found: either requests queue anyway, or the load is too low.

use plimsoll_model::result::{BlindSpotKind, FindingId, Measurement};
use plimsoll_model::show;

use crate::accounting::{Graph, Node};
use crate::alarm::Alarm;
use crate::signals::observation::Observation;
use crate::signals::{load, queue, steps};
use crate::thresholds::MOST;

/// Requests queue, and the cause is not known.
pub fn unknown_queue(observed: &Observation) -> Option<Alarm> {
    let queue = observed.queueing.standing.filter(|_| observed.generator.has_headroom())?;
    let seen = format!("Requests queue, and the cause is not known: {queue}.");
    Some(not_known(observed, &seen, "Run plimsoll sweep, which shows where the waiting grows with the load."))
}

/// Says where the requests were, what was not seen, and what would show it. `seen` is the first sentence, and
/// `otherwise` the advice if all was seen.
pub fn not_known(observed: &Observation, seen: &str, otherwise: &str) -> Alarm {
    let graph = &observed.graph;
    let place = fullest(graph).map(|node| {
        format!(" {} wait inside {}. What they wait for was not seen.", graph.of_all(node.own()), node.name)
    });
    let blind_spots = observed
        .server
        .stack
        .map(|stack| stack.unseen.iter().find(|spot| spot.kind != BlindSpotKind::Queues));
    let advice = match blind_spots {
        None => "Leave out --watch none, so that the cause can be found.".to_owned(),
        Some(Some(blind_spot)) => format!("{}. That may show the cause.", show::capitalised(&blind_spot.remedy)),
        _ if observed.cpu.has_headroom == Some(false) => {
            "Run it for longer, on an otherwise idle machine: the server's CPU was busy, but not clearly full.".to_owned()
        }
        _ => otherwise.to_owned(),
    };
    Alarm::note(FindingId::ServerSaturated, format!("{seen}{}", place.unwrap_or_default()), advice)
}

/// The node that has most of the requests, if one does.
fn fullest<'g, 'a>(graph: &'g Graph<'a>) -> Option<&'g Node<'a>> {
    let is_seen = |node: &&Node| node.is_connected && (node.is_counted || node.tier.is_none());
    graph.nodes.iter().filter(is_seen).find(|node| graph.share(node.own()) >= MOST)
}

/// A closed model whose users get about the same latency as without load.
pub fn too_little_load(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let (users, first_byte) = (load::users(run), &run.phases_ms.first_byte);
    let (unloaded, mean) = (queue::unloaded_ms(run)?, run.service_ms.mean?);
    let has_no_queue = first_byte.p50? <= 2.0 * unloaded + 0.5 && first_byte.mean? <= 3.0 * unloaded + 1.0;
    let is_mostly_think_time = !load::is_staged(run) && load::is_mostly_think_time(run);
    let is_closed = !load::is_open(run) && !steps::have_a_rate(run);
    let is_healthy = run.requests.failed_share()? < 0.01
        && run.hung_for_ms().is_none()
        && observed.queueing.standing.is_none()
        && queue::starved(run).is_none();
    let has_headroom =
        (observed.cpu.has_headroom != Some(false) || users == 1) && observed.generator.has_headroom();
    // In a run of a few requests, or a few milliseconds, the users have hardly started.
    let has_settled = run.requests.ok >= 3 * users && run.seconds >= 0.4;
    let is_light = users == 1 || has_no_queue || is_mostly_think_time;
    (is_closed && is_healthy && has_headroom && has_settled && is_light).then(|| {
        let graph = &observed.graph;
        let in_backend = fullest(graph).filter(|_| graph.nodes.len() > 1).map(|node| {
            format!(" {} of that is spent in {}.", show::percent(graph.share(node.own()).min(1.0)), node.name)
        });
        let evidence = format!(
            "No saturated resource or queue was found: {} reached {} req/s at a mean latency of {}.{}",
            show::counted(users, "user"),
            show::number(run.requests.ok_per_second.unwrap_or_default()),
            show::millis(mean),
            in_backend.unwrap_or_default(),
        );
        let advice = format!(
            "Raise --connections (try {}), or let plimsoll capacity find the limit.{}",
            run.setup.load.connections.saturating_mul(4),
            delayed_ack_hint(run),
        );
        Alarm::note(FindingId::TooLittleLoad, evidence, advice)
    })
}

/// With Nagle's algorithm, a small response that is written in two parts waits for the client's delayed ACK.
fn delayed_ack_hint(run: &Measurement) -> &'static str {
    let is_small = run.bytes.received / load::finished(run).max(1) < 16_000;
    if is_small && run.phases_ms.transfer.p50.is_some_and(|ms| (39.0..46.0).contains(&ms)) {
        " Each response pauses for 40 ms halfway, which happens when the server does not set TCP_NODELAY."
    } else {
        ""
    }
}
