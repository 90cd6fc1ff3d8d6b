//! The landmarks of a sweep.

use plimsoll_model::result::{Collapse, Failures, Growth, Overload, Step};
use plimsoll_model::show;

use super::{join, judged_names, shown_latency};

/// The least and the most throughput of a step that was repeated.
pub fn spread(step: &Step) -> Option<(f64, f64)> {
    step.least_per_second.zip(step.most_per_second).filter(|_| step.repeats > 1)
}

pub fn failures(failures: Failures) -> String {
    let (share, at) = (show::percent(failures.worst_share), failures.worst_at);
    match failures.growth {
        Some(Growth::Gentle) => format!("begin at {} and grow gently, to {share} at {at}", failures.begin),
        Some(Growth::Steep) if at == failures.begin => format!("begin steeply at {at}, with {share}"),
        Some(Growth::Steep) => format!("begin at {} and grow steeply, to {share} at {at}", failures.begin),
        None => format!("begin at {}, with {share}", failures.begin),
    }
}

pub fn collapse(collapse: Collapse) -> String {
    let Collapse { after, back_to, watched_seconds } = collapse;
    format!("after {after} the server never recovered in {} at {back_to}", show::seconds(watched_seconds))
}

pub fn overload(overload: &Overload) -> String {
    let figures = &overload.figures;
    let name = judged_names([figures]).remove(0);
    let seen = [
        figures.ok_per_second.map(|rate| format!("{} successes a second", show::number(rate))),
        figures.failed_share.map(|share| format!("{} failed", show::percent(share))),
        shown_latency(figures, &name).map(|latency| format!("{name} {latency}")),
    ];
    format!("{} for {}: {}", overload.load, show::seconds(overload.seconds), join(seen, ", "))
}

pub fn recovery(overload: &Overload) -> String {
    match (overload.recovered, overload.recovery_seconds) {
        (_, Some(0.0)) => "it was well at once".to_owned(),
        (_, Some(seconds)) => format!("it was well after about {}", show::seconds(seconds.round().max(1.0))),
        (Some(_), None) => {
            format!("it never recovered in the {} watched", show::seconds(overload.watched_seconds.round()))
        }
        (None, None) => "it was not watched to the end".to_owned(),
    }
}
