//! All that it takes to repeat a test: the command, the plan, the versions, the machine and what was negotiated.

use plimsoll_model::plan::script::Visitors;
use plimsoll_model::result::{LoadSetup, Machine, Measurement, Provenance, RequestSetup, ScriptSetup, Setup};
use plimsoll_model::{secrets, show};

use super::{Block, Section, join};
use crate::words;

const MOST_REQUESTS: usize = 30;

pub(super) type Fact = (&'static str, Option<String>);

/// A date and a time, to the minute.
pub fn moment(seconds: f64) -> Option<String> {
    let moment = jiff::Timestamp::from_second(seconds as i64).ok().filter(|_| seconds > 0.0)?;
    Some(moment.strftime("%Y-%m-%d %H:%M UTC").to_string())
}

pub(super) fn section(
    provenance: Option<&Provenance>,
    version: &str,
    mut facts: Vec<Fact>,
    more: Vec<Option<Block>>,
) -> Section {
    let words = provenance.map_or(&[][..], |made| &made.command);
    let command = words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    let masked = command.contains(secrets::MASK).then(|| {
        Block::Text(format!(
            "What may be a credential is shown as {}, and is not in the result either.",
            secrets::MASK
        ))
    });
    facts.push(("Machine", provenance.map(|made| hardware(&made.machine))));
    facts.push((
        "System",
        provenance.map(|made| join([made.machine.system.clone(), made.machine.kernel.clone()], ", ")),
    ));
    facts.push(("Version", Some(format!("plimsoll {version}"))));
    let blocks = [(!command.is_empty()).then_some(Block::Code(command)), masked, Block::facts(facts)];
    Section::detail("To repeat it", blocks.into_iter().chain(more))
}

/// A word as a POSIX shell must be given it.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@%+,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn hardware(machine: &Machine) -> String {
    let parts = [
        machine.processor.clone(),
        machine.cores.map(|cores| show::counted(cores.into(), "core")),
        machine.memory_bytes.map(|bytes| format!("{} of memory", show::bytes(bytes as f64))),
    ];
    join(parts, ", ")
}

/// The requests and how they were sent. The load is left out, since in a study it changes.
pub(super) fn requests(setup: &Setup) -> Vec<Fact> {
    let mut facts: Vec<Fact> =
        setup.steps.iter().take(MOST_REQUESTS).map(|step| ("Request", Some(request(step)))).collect();
    let more = setup.steps.len().saturating_sub(MOST_REQUESTS);
    facts.push(("Requests", (more > 0).then(|| format!("{more} more are in the JSON result"))));
    facts.extend(setup.script.iter().flat_map(|script| visitors(script, setup)));
    let is_tls = setup.steps.iter().any(|step| step.url.starts_with("https:"));
    let transport = [
        Some(setup.http.clone()),
        Some(if setup.keep_alive { "kept alive" } else { "a connection for each request" }.to_owned()),
        (setup.pipeline > 1).then(|| format!("pipelined {} deep", setup.pipeline)),
        setup.streams.map(|most| show::counted(most.into(), "stream")),
        Some(format!("a timeout of {}", show::seconds(setup.timeout_seconds))),
        (!setup.sources.is_empty()).then(|| format!("from {}", setup.sources.join(" and "))),
        (is_tls && !setup.tls_verify).then(|| "certificates not verified".to_owned()),
        (is_tls && !setup.tls_resume).then(|| "no TLS resumption".to_owned()),
    ];
    facts.push(("Lua script", setup.lua.as_ref().map(|lua| lua.name.clone())));
    facts.push(("Transport", (!setup.steps.is_empty()).then(|| join(transport, ", "))));
    facts
}

fn visitors(script: &ScriptSetup, setup: &Setup) -> [Fact; 2] {
    let scenarios =
        script.scenarios.iter().filter(|_| setup.steps.len() > 1).take(MOST_REQUESTS).map(|scenario| {
            let parts = [
                scenario.weight.map(|weight| format!("a weight of {}", show::number(weight))),
                scenario.load.as_ref().map(|own| load(own, setup).replace('\n', ", ")),
                (scenario.think_seconds > 0.0)
                    .then(|| format!("thinking for up to {}", show::seconds(scenario.think_seconds))),
            ];
            Some(format!("{}: {}", scenario.name, join(parts, ", ")))
        });
    let kept = match script.visitors {
        Visitors::New => "new each time",
        Visitors::Returning => "returning, with their connections, cookies and cache",
        Visitors::Uncached => "with their connections and cookies, and an empty cache",
    };
    [("Scenarios", Some(join(scenarios, "\n"))), ("Visitors", Some(kept.to_owned()))]
}

fn request(step: &RequestSetup) -> String {
    let headers = step.headers.iter().cloned().map(Some);
    let body = step.body_bytes.map(|bytes| format!("with a body of {}", show::bytes(bytes as f64)));
    join([Some(format!("{} {}", step.method, step.url))].into_iter().chain(headers).chain([body]), "\n")
}

pub(super) fn load(load: &LoadSetup, setup: &Setup) -> String {
    let level = words::setup::level(load, setup, |rate| format!("{rate} {}s a second", setup.unit()));
    let stages = load.stages.iter().map(|stage| {
        Some(format!(
            "{} to {} over {}",
            show::number(stage.from),
            show::number(stage.to),
            show::seconds(stage.seconds)
        ))
    });
    let parts = [
        Some(join([Some(level), words::setup::length(load, setup)], " ")),
        load.poisson_seed.map(|seed| format!("at random times (seed {seed})")),
        load.rate.map(|_| format!("on at most {}", show::counted(load.connections.into(), "connection"))),
        words::setup::warmup(load),
    ];
    join([Some(join(parts, ", "))].into_iter().chain(stages), "\n")
}

pub(super) fn negotiated(run: &Measurement) -> Vec<Fact> {
    let (agreed, generator) = (&run.negotiated, &run.generator);
    let tls = agreed.tls.as_ref().map(|tls| {
        let alpn = tls.alpn.as_ref().map(|alpn| format!("ALPN {alpn}"));
        join([Some(tls.version.clone()), Some(tls.cipher.clone()), tls.key_group.clone(), alpn], ", ")
    });
    let addresses = join(agreed.addresses.keys().cloned().map(Some), " and ");

    vec![
        (
            "Server",
            Some(join([agreed.server.clone(), Some(addresses).filter(|all| !all.is_empty())], " at ")),
        ),
        ("Negotiated", Some(join([agreed.http.clone(), agreed.content_encoding.clone(), tls], ", "))),
        ("Redirected to", agreed.redirect.clone()),
        ("Generator", (generator.threads > 0).then(|| words::run::threads(generator))),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_word_back_as_it_was() {
        let words = ["-c", "p99<1s", "it's $(x) `y`", "", "a b\\", "***"];
        let script = format!("printf '%s\\n' {}", words.map(quoted).join(" "));
        let printed = std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
        assert_eq!(String::from_utf8(printed).unwrap().lines().collect::<Vec<_>>(), words);
    }

    #[test]
    fn connections_that_carry_streams_are_not_called_users() {
        let mut setup = Setup::default();
        (setup.load.connections, setup.load.duration_seconds) = (8, Some(10.0));
        assert_eq!(load(&setup.load, &setup), "8 users for 10 s");
        setup.streams = Some(4);
        assert_eq!(load(&setup.load, &setup), "8 connections for 10 s");
    }
}
