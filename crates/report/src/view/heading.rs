//! What was tested and with what load, in a line or two. It is known before any load is sent.

use plimsoll_model::plan::script::Visitors;
use plimsoll_model::result::{LoadSetup, Setup};
use plimsoll_model::show;

use super::format::{self, REQUEST, join};

/// What was tested, as briefly as possible.
pub fn subject(setup: &Setup) -> String {
    match (&setup.script, &setup.steps[..]) {
        (Some(script), _) if script.replay => format!("Replay of {}", script.name),
        (Some(script), [only]) if script.pages => format!("{} with its assets", only.url),
        (_, [only]) => format!("{} {}", only.method, only.url),
        (Some(script), _) => script.name.clone(),
        (None, _) => String::new(),
    }
}

/// The subject, with the Lua script or the size of the plan.
fn title(setup: &Setup) -> String {
    match (&setup.script, &setup.steps[..]) {
        (_, [only]) if let Some(lua) = &setup.lua => format!("{} with {}", only.url, lua.name),
        (Some(script), steps) if !script.replay && steps.len() != 1 => {
            let scenarios = show::counted(script.scenarios.len() as u64, "scenario");
            format!("{}: {scenarios}, {}", script.name, show::counted(steps.len() as u64, "step"))
        }
        _ => subject(setup),
    }
}

pub fn of_run(setup: &Setup) -> Vec<String> {
    let (script, load) = (setup.script.as_ref(), &setup.load);
    let scenarios = script.map_or(&[][..], |script| &script.scenarios);
    let own_loads = scenarios.iter().filter_map(|scenario| {
        Some(format!("  {}: {}", scenario.name, level_and_length(scenario.load.as_ref()?, setup)))
    });
    let mut own_loads: Vec<String> = own_loads.collect();
    let parts = [
        Some(match script {
            Some(script) if script.replay => {
                format!("{} at their logged times", show::counted(load.iterations.unwrap_or(0), REQUEST))
            }
            _ if own_loads.is_empty() => level_and_length(load, setup),
            _ => format!("Scenarios in parallel {}", length(load, setup)),
        }),
        warmup(load),
        (!setup.keep_alive).then(|| "a new connection per request".to_owned()),
        (setup.pipeline > 1).then(|| format!("pipeline depth {}", setup.pipeline)),
        (setup.http == "HTTP/2").then(|| {
            let streams = setup.streams.map(|streams| show::counted(streams.into(), "stream"));
            join([Some(setup.http.clone()), streams], " with ")
        }),
        script.and_then(|script| match script.visitors {
            Visitors::New => Some("new visitors".to_owned()),
            Visitors::Returning => Some("returning visitors".to_owned()),
            Visitors::Uncached => script.pages.then(|| "an empty cache each time".to_owned()),
        }),
    ];
    if (1..scenarios.len()).contains(&own_loads.len()) {
        own_loads.push("  the others: the plan's load".to_owned());
    }
    [title(setup), join(parts, ", ")].into_iter().chain(own_loads).collect()
}

pub fn of_study(setup: &Setup, goal: &str) -> Vec<String> {
    let units = (setup.unit() != REQUEST).then(|| {
        let timed = if setup.unit() == "page" { "whole pages" } else { "single steps" };
        format!("Rates are in {}; latencies are of {timed}", format::rate_unit(setup.unit()))
    });
    [title(setup), goal.to_owned()].into_iter().chain(units).collect()
}

/// `50 users for 10 s`. A load with stages is given by its peak.
pub fn level_and_length(load: &LoadSetup, setup: &Setup) -> String {
    let arrivals = if load.poisson_seed.is_some() { " (Poisson arrivals)" } else { "" };
    let level = match load.rate {
        Some(rate) => format::rate(rate, setup.unit()) + arrivals,
        // With streams, each connection carries several users.
        None if setup.streams.is_some() => show::counted(load.connections.into(), "connection"),
        None => show::counted(load.connections.into(), "user"),
    };
    format!("{}{level} {}", if load.stages.is_empty() { "" } else { "Up to " }, length(load, setup))
}

fn length(load: &LoadSetup, setup: &Setup) -> String {
    let count = load.iterations.map(|count| show::counted(count, setup.unit()));
    match join([count, load.duration_seconds.map(show::seconds)], " or ") {
        limits if limits.is_empty() => "until all have finished".to_owned(),
        limits => format!("for {limits}"),
    }
}

pub fn warmup(load: &LoadSetup) -> Option<String> {
    (load.warmup_seconds > 0.0).then(|| format!("after a warm-up of {}", show::seconds(load.warmup_seconds)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connections_that_carry_streams_are_not_called_users() {
        let mut setup = Setup::default();
        (setup.load.connections, setup.load.duration_seconds) = (8, Some(10.0));
        assert_eq!(level_and_length(&setup.load, &setup), "8 users for 10 s");
        setup.streams = Some(4);
        assert_eq!(level_and_length(&setup.load, &setup), "8 connections for 10 s");
    }
}
