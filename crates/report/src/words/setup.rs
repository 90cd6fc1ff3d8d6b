//! What was asked for.

use plimsoll_model::result::{LoadSetup, Setup};
use plimsoll_model::show;

use super::join;

/// What was tested, on one line.
pub fn subject(setup: &Setup) -> String {
    match (&setup.script, &setup.steps[..]) {
        (Some(script), _) if script.replay => format!("Replay of {}", script.name),
        (Some(script), [only]) if script.pages => format!("{} with its assets", only.url),
        (_, [only]) => format!("{} {}", only.method, only.url),
        (Some(script), _) => script.name.clone(),
        (None, _) => String::new(),
    }
}

/// The top of a load: its rate as `per_second` words it, or else its users.
pub fn level(load: &LoadSetup, setup: &Setup, per_second: impl Fn(String) -> String) -> String {
    let peak = match load.rate {
        Some(rate) => per_second(show::number(rate)),
        // With streams, each connection carries several users.
        None => show::counted(
            load.connections.into(),
            if setup.streams.is_some() { "connection" } else { "user" },
        ),
    };
    if load.stages.is_empty() { peak } else { format!("Up to {peak}") }
}

/// `for 100 requests or 10 s`. Nothing when neither a count nor a time ends it.
pub fn length(load: &LoadSetup, setup: &Setup) -> Option<String> {
    let limits = [
        load.iterations.map(|count| show::counted(count, setup.unit())),
        load.duration_seconds.map(show::seconds),
    ];
    Some(join(limits, " or ")).filter(|limits| !limits.is_empty()).map(|limits| format!("for {limits}"))
}

pub fn warmup(load: &LoadSetup) -> Option<String> {
    (load.warmup_seconds > 0.0).then(|| format!("after a warm-up of {}", show::seconds(load.warmup_seconds)))
}
