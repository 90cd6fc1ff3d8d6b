//! Whether requests wait their turn, as the client and the kernel see it.

use plimsoll_model::result::{Listener, Measurement, Second, Tier};
use plimsoll_model::show;

use super::{load, mean, range, share, steps};

/// Shorter waits are the noise of scheduling.
const LEAST_WAIT_MS: f64 = 2.0;

/// A queue that never empties. The first requests of a run meet none, so they show what a response takes alone.
#[derive(Debug, Clone, Copy)]
pub struct Standing {
    pub alone_ms: f64,
    pub typical_ms: f64,
}

impl Standing {
    pub fn in_words(self) -> String {
        let (alone, typical) = (show::millis(self.alone_ms), show::millis(self.typical_ms));
        format!("a response that takes {alone} on its own took {typical} under this load")
    }
}

/// The quickest first byte of the run, warm-up included.
pub fn alone_ms(run: &Measurement) -> Option<f64> {
    if steps::are_mixed(run) {
        return steps::alone_ms(run);
    }
    let warmup = run.warmup.as_ref().and_then(|warmup| warmup.latency_ms.min);
    run.phases_ms.first_byte.min.map(|min| min.min(warmup.unwrap_or(min)))
}

/// Slow responses are not enough: a server whose work varies still answers some requests quickly, while a queue
/// delays every one. First bytes are compared, since the rest of a response can be late for other reasons.
pub fn standing(run: &Measurement) -> Option<Standing> {
    // Pipelined requests queue behind each other by design, and a lone user has nobody to wait for.
    if run.setup.pipeline > 1 || load::users(run) < 2 {
        return None;
    }
    if steps::are_mixed(run) {
        return steps::standing(run);
    }
    let first_byte = &run.phases_ms.first_byte;
    let is_level = !load::is_open(run) && !load::is_staged(run);
    let queue = Standing {
        alone_ms: alone_ms(run)?,
        typical_ms: if is_level { first_byte.p50? } else { first_byte.p90? },
    };
    let is_slow = queue.typical_ms >= (1.5 * queue.alone_ms).max(queue.alone_ms + LEAST_WAIT_MS);
    if !is_slow {
        return None;
    }
    let top = load::top_seconds(run);
    let stands = if load::is_open(run) {
        (floor_is_raised(run, &top, queue) && is_falling_behind(run)) || waits_grow(run, queue)
    } else if top.is_empty() {
        only_the_first_were_quick(run, queue)
    } else {
        (floor_is_raised(run, &top, queue) || a_few_jump_the_queue(run, queue)) && !slowed_down(run, &top)
    };
    stands.then_some(queue)
}

/// Whether even the quickest responses at the top of the load were far slower than one alone.
fn floor_is_raised(run: &Measurement, top: &[&Second], queue: Standing) -> bool {
    let transfer = run.phases_ms.transfer.p50.unwrap_or(0.0);
    let floor = mean(top.iter().filter_map(|second| second.min_ms));
    let median = mean(top.iter().filter_map(|second| second.p50_ms));
    let (Some(floor), Some(median)) = (floor, median) else { return false };
    // The least of a few samples is high by chance.
    let needed = match load::per_second(top, |second| second.ok).unwrap_or(0.0) {
        30.0.. => 0.25,
        4.0.. => 0.5,
        _ => 0.7,
    };
    floor - transfer - queue.alone_ms >= LEAST_WAIT_MS.max(needed * (median - transfer))
}

/// An unfair lock lets some requests straight in, so the floor stays low. The responses then fall into two groups
/// with little between them: a few that took as long as one alone, and the many that waited.
fn a_few_jump_the_queue(run: &Measurement, queue: Standing) -> bool {
    let first_byte = &run.histograms.first_byte;
    let not_quick = first_byte.count_above(1.3 * queue.alone_ms + 0.2);
    let slow = first_byte.count_above(0.75 * queue.typical_ms);
    let (quick, between) = (first_byte.count() - not_quick, not_quick.saturating_sub(slow));
    // Quick responses that could not keep one worker busy are another kind of request, such as cache hits.
    workers_needed(run, queue) >= 0.7
        && queue.typical_ms >= 1.8 * queue.alone_ms
        && share(slow, first_byte.count()) >= 0.65
        && quick >= between
}

/// Under a schedule, requests pile up and the typical one waits longer as they do, whoever is let in first.
fn waits_grow(run: &Measurement, queue: Standing) -> bool {
    let medians: Vec<f64> = load::whole_seconds(run).iter().filter_map(|second| second.p50_ms).collect();
    let grew = |first: f64, last: f64| last >= 2.0 * first && last >= 5.0 * queue.alone_ms + 20.0;
    piles_up(run) && matches!(medians[..], [first, .., last] if grew(first, last))
}

/// Little's law: how many workers this rate keeps busy, if each request takes what one takes alone.
pub fn workers_needed(run: &Measurement, queue: Standing) -> f64 {
    run.requests.ok as f64 / run.seconds * queue.alone_ms / 1e3
}

/// Whether the floor was raised, for a run too short to have a second half.
fn only_the_first_were_quick(run: &Measurement, queue: Standing) -> bool {
    let (first_byte, users) = (&run.histograms.first_byte, load::users(run));
    let quick = first_byte.count() - first_byte.count_above(0.6 * queue.typical_ms);
    queue.typical_ms >= 2.5 * queue.alone_ms && quick < users && first_byte.count() >= 3 * users
}

/// A queue raises latency and leaves the rate as it was. If the rate fell, the work itself became slower.
fn slowed_down(run: &Measurement, top: &[&Second]) -> bool {
    let best = range(load::whole_seconds(run).iter().map(|second| second.ok as f64 / second.seconds));
    best.zip(load::per_second(top, |second| second.ok))
        .is_some_and(|((_, best), late)| late + 1.0 < 0.65 * best)
}

/// Whether an open model's requests pile up, or are lost.
pub fn is_falling_behind(run: &Measurement) -> bool {
    piles_up(run) || load::unsent_share(run) >= 0.01 || share(run.requests.failed, load::ended(run)) >= 0.01
}

pub fn piles_up(run: &Measurement) -> bool {
    let outstanding: Vec<_> =
        run.series.iter().map(|second| (second.in_flight + second.backlog) as f64).collect();
    // A ramp may come down again, so its peak is what counts.
    let (earlier, later) = if load::is_staged(run) {
        (outstanding.first().copied(), outstanding.iter().copied().reduce(f64::max))
    } else {
        (outstanding.get(outstanding.len().saturating_sub(1) / 2).copied(), outstanding.last().copied())
    };
    let noise = (0.005 * (run.requests.sent + run.requests.unsent) as f64).max(3.0);
    earlier.zip(later).is_some_and(|(earlier, later)| later >= 1.3 * earlier + noise)
}

/// The deepest tier at which connections usually waited to be accepted. Those before it are waiting for it.
pub fn at_listener(run: &Measurement) -> Option<(&Tier, &Listener)> {
    let listeners =
        super::tiers(run).flat_map(|(_, tier)| tier.listeners.iter().map(move |each| (tier, each)));
    let usually = if load::is_staged(run) { 0.3 } else { 0.6 * load::share_under_load(run) };
    listeners
        .filter(|(_, listener)| {
            listener.queue.samples >= 2 && listener.waiting_share >= usually && listener.queue.mean >= 1.0
        })
        .last()
}

/// Whether the server was offered all that it would take. Users always offer more; a schedule may not.
pub fn is_pressed(run: &Measurement) -> bool {
    !load::is_open(run)
        || load::unsent_share(run) >= 0.01
        || standing(run).is_some()
        || at_listener(run).is_some()
}

/// Connections that waited without an answer far longer than responses took, and that wait.
pub fn starved(run: &Measurement) -> Option<(u64, f64)> {
    let histograms = &run.histograms;
    let long = |usual_ms: f64| (4.0 * usual_ms).max(500.0);
    let never_answered = histograms.unanswered.count_above(long(run.phases_ms.first_byte.p90?));
    if share(never_answered, run.connections.opened + run.waiting.connecting) >= 0.15 {
        return Some((never_answered, histograms.unanswered.max_ms()?));
    }
    // Users who take turns, with long spells of service between long waits, add too few samples to be seen.
    let stuck = histograms.waiting.count_above(long(run.latency_ms.p99?));
    let is_many = !load::is_open(run) && share(stuck, load::users(run)) >= 0.15;
    is_many.then_some((stuck, histograms.waiting.max_ms()?))
}
