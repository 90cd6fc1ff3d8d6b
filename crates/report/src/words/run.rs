//! The figures of one run, and of its steps and pages.

use plimsoll_model::result::{Generator, Measurement, Part};
use plimsoll_model::show;

use super::{join, marked};

/// When users logged in, and what that cost.
pub fn logins(run: &Measurement) -> Option<String> {
    let logins = run.logins?;
    let before = (logins.before > 0).then(|| {
        format!("{} before the load, in {}", show::count(logins.before), show::seconds(logins.before_seconds))
    });
    let repeated = (logins.repeated_requests > 0).then(|| {
        format!("{} sent again for a busy server", show::counted(logins.repeated_requests, "request"))
    });
    let during = run.login_share().map(|share| {
        let [count, time] = [show::count(logins.during), show::seconds(logins.during_seconds)];
        format!(
            "{count} in the measured time, which waited {time} in all ({} of all waiting)",
            show::percent(share)
        )
    });
    Some(join([before, repeated, during], "; ")).filter(|words| !words.is_empty())
}

/// Whether waiting to be sent made a difference to the latency.
pub fn waited_to_be_sent(run: &Measurement) -> bool {
    run.latency_ms.p99.zip(run.service_ms.p99).is_some_and(|(latency, service)| latency > service * 1.2 + 1.0)
}

/// A figure of a step's latency, by its saved name.
pub fn part_latency(part: &Part, name: &str) -> Option<String> {
    part.millis(name).map(|(ms, is_bound)| marked(show::millis(ms), is_bound))
}

/// What a page took, on average.
pub fn each_page(pages: &Part) -> String {
    let each = |count: u64, what: &str| {
        (count > 0).then(|| format!("{} {what}", show::number(count as f64 / pages.begun as f64)))
    };
    let parts = [
        each(pages.requests, if pages.requests == pages.begun { "request" } else { "requests" }),
        each(pages.not_modified, "of them not modified"),
        each(pages.assets_cached, "assets from the user's cache"),
    ];
    join(parts, ", ")
}

pub fn threads(generator: &Generator) -> String {
    let reason = generator.io_fallback.as_ref().map_or(String::new(), |reason| format!(" ({reason})"));
    format!("{} on {}{reason}", show::counted(generator.threads.into(), "thread"), generator.io)
}
