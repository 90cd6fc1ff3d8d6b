//! What was asked for, in a line or two.

use plimsoll_model::plan::script::Visitors;
use plimsoll_model::result::{LoadSetup, Setup};
use plimsoll_model::show;

use super::page::{PLAIN, Page, STRONG};
use crate::words::{self, join};

/// The requests and the load. It can be shown before the run.
pub fn heading(setup: &Setup) -> String {
    let mut page = Page::default();
    subject(&mut page, setup);
    let scenarios = || setup.script.iter().flat_map(|script| &script.scenarios);
    let own: Vec<_> =
        scenarios().filter_map(|scenario| Some((&scenario.name, scenario.load.as_ref()?))).collect();
    let load = &setup.load;
    let parts = [
        Some(match &setup.script {
            Some(script) if script.replay => {
                format!("{} at their logged times", show::counted(load.iterations.unwrap_or(0), "request"))
            }
            _ if own.is_empty() => format!("{} {}", level(load, setup), length(load, setup)),
            _ => format!("Side by side {}", length(load, setup)),
        }),
        words::setup::warmup(load),
        (!setup.keep_alive).then(|| "a connection for each request".to_owned()),
        (setup.pipeline > 1).then(|| format!("pipelined {} deep", setup.pipeline)),
        (setup.http == "HTTP/2").then(|| {
            setup.streams.map_or("HTTP/2".to_owned(), |most| {
                format!("HTTP/2 with {}", show::counted(most.into(), "stream"))
            })
        }),
        setup.script.as_ref().and_then(|script| match script.visitors {
            Visitors::New => Some("new visitors".to_owned()),
            Visitors::Returning => Some("returning visitors".to_owned()),
            Visitors::Uncached => script.pages.then(|| "an empty cache each time".to_owned()),
        }),
    ];
    page.line(PLAIN, &join(parts, ", "));
    for (name, load) in &own {
        page.line(PLAIN, &format!("  {name}: {} {}", level(load, setup), length(load, setup)));
    }
    if !own.is_empty() && own.len() < scenarios().count() {
        page.line(PLAIN, "  the others: the plan's load");
    }
    page.finish()
}

/// The request, or what the plan is.
pub(super) fn subject(page: &mut Page, setup: &Setup) {
    let line = match (&setup.script, &setup.steps[..]) {
        (Some(script), _) if script.replay => format!("Replay of {}", script.name),
        (Some(script), [step]) if script.pages => format!("{} with its assets", step.url),
        (_, [step]) if let Some(lua) = &setup.lua => format!("{} with {}", step.url, lua.name),
        (_, [step]) => format!("{} {}", step.method, step.url),
        (Some(script), steps) => {
            let scenarios = show::counted(script.scenarios.len() as u64, "scenario");
            format!("{}: {scenarios}, {}", script.name, show::counted(steps.len() as u64, "step"))
        }
        (None, _) => return,
    };
    page.line(STRONG, &line);
}

fn level(load: &LoadSetup, setup: &Setup) -> String {
    let of_what = if setup.unit() == "request" { String::new() } else { format!(" {}s", setup.unit()) };
    let spacing = if load.poisson_seed.is_some() { " at random times" } else { "" };
    words::setup::level(load, setup, |rate| format!("{rate}{of_what} a second{spacing}"))
}

fn length(load: &LoadSetup, setup: &Setup) -> String {
    words::setup::length(load, setup).unwrap_or_else(|| "until each has ended".to_owned())
}
