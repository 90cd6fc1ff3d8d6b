//! All that is needed to reproduce a test: the command, the plan, the versions, the machine and what was negotiated.

use plimsoll_model::plan::script::Visitors;
use plimsoll_model::result::{LoadSetup, Machine, Measurement, Provenance, RequestSetup, ScriptSetup, Setup};
use plimsoll_model::{secrets, show};

use super::requests::{addresses, threads, tls};
use crate::document::{Block, Fact, Section};
use crate::view::format::{if_any, join};
use crate::view::heading;

const MAX_REQUESTS: usize = 30;

pub fn section(provenance: Option<&Provenance>, version: &str, mut facts: Vec<Fact>) -> Section {
    let command = provenance.map_or(String::new(), |provenance| command_line(&provenance.command));
    let masked = command.contains(secrets::MASK).then(|| {
        Block::Footnote(format!("Possible credentials are shown as {}, here and in the JSON.", secrets::MASK))
    });
    let machine = provenance.map(|provenance| &provenance.machine);
    facts.extend([
        Fact::new("Machine", machine.map(hardware)),
        Fact::new(
            "System",
            machine.map(|machine| join([machine.system.clone(), machine.kernel.clone()], ", ")),
        ),
        Fact::new("Version", format!("plimsoll {version}")),
    ]);
    Section::new("How to reproduce", [Block::code(command), masked, Block::facts(facts)]).detail()
}

/// Quoted for a POSIX shell. A NUL is allowed, because control characters are escaped when the report is drawn.
fn command_line(arguments: &[String]) -> String {
    shlex::Quoter::new().allow_nul(true).join(arguments.iter().map(String::as_str)).unwrap_or_default()
}

fn hardware(machine: &Machine) -> String {
    let parts = [
        machine.processor.clone(),
        machine.cores.map(|cores| show::counted(cores.into(), "core")),
        machine.memory_bytes.map(|bytes| format!("{} of memory", show::bytes(bytes as f64))),
    ];
    join(parts, ", ")
}

pub fn run_facts(run: &Measurement) -> Vec<Fact> {
    let load = Fact::lines("Load", load(&run.setup.load, &run.setup));
    requests(&run.setup).into_iter().chain([load]).chain(negotiated(run)).collect()
}

/// A study has no one load. `run` is any of its runs.
pub fn study_facts(setup: Option<&Setup>, run: Option<&Measurement>) -> Vec<Fact> {
    setup.into_iter().flat_map(requests).chain(run.into_iter().flat_map(negotiated)).collect()
}

fn requests(setup: &Setup) -> Vec<Fact> {
    let more = setup.steps.len().saturating_sub(MAX_REQUESTS) as u64;
    let mut facts: Vec<Fact> = setup.steps.iter().take(MAX_REQUESTS).map(request).collect();
    facts.push(Fact::new("Requests", if_any(more, "more are in the JSON result")));
    facts.extend(setup.script.iter().flat_map(|script| scenarios(script, setup)));
    facts.push(Fact::new("Lua script", setup.lua.as_ref().map(|lua| lua.name.clone())));
    facts.push(Fact::new("Transport", (!setup.steps.is_empty()).then(|| transport(setup))));
    facts
}

fn request(step: &RequestSetup) -> Fact {
    let body = step.body_bytes.map(|bytes| format!("with a body of {}", show::bytes(bytes as f64)));
    let first = [format!("{} {}", step.method, step.url)];
    Fact::lines("Request", first.into_iter().chain(step.headers.iter().cloned()).chain(body))
}

fn transport(setup: &Setup) -> String {
    let is_tls = setup.steps.iter().any(|step| step.url.starts_with("https:"));
    let parts = [
        Some(setup.http.clone()),
        Some(if setup.keep_alive { "keep-alive" } else { "a new connection per request" }.to_owned()),
        (setup.pipeline > 1).then(|| format!("pipeline depth {}", setup.pipeline)),
        setup.streams.map(|streams| show::counted(streams.into(), "stream")),
        Some(format!("timeout {}", show::seconds(setup.timeout_seconds))),
        (!setup.sources.is_empty()).then(|| format!("from {}", setup.sources.join(" and "))),
        (is_tls && !setup.tls_verify).then(|| "certificates not verified".to_owned()),
        (is_tls && !setup.tls_resume).then(|| "no TLS resumption".to_owned()),
    ];
    join(parts, ", ")
}

fn scenarios(script: &ScriptSetup, setup: &Setup) -> [Fact; 2] {
    let scenarios =
        script.scenarios.iter().filter(|_| setup.steps.len() > 1).take(MAX_REQUESTS).map(|scenario| {
            let parts = [
                scenario.weight.map(|weight| format!("weight {}", show::number(weight))),
                scenario.load.as_ref().map(|own| load(own, setup).join(", ")),
                (scenario.think_seconds > 0.0)
                    .then(|| format!("think time up to {}", show::seconds(scenario.think_seconds))),
            ];
            join([Some(scenario.name.clone()), Some(join(parts, ", "))], ": ")
        });
    let visitors = match script.visitors {
        Visitors::New => "new in each iteration",
        Visitors::Returning => "returning, with their connections, cookies and cache",
        Visitors::Uncached => "with their connections and cookies, and an empty cache",
    };
    [Fact::lines("Scenarios", scenarios), Fact::new("Visitors", visitors.to_owned())]
}

/// A line for the whole load, and one for each stage.
fn load(load: &LoadSetup, setup: &Setup) -> Vec<String> {
    let parts = [
        Some(heading::level_and_length(load, setup)),
        load.poisson_seed.map(|seed| format!("seed {seed}")),
        load.rate.map(|_| format!("on at most {}", show::counted(load.connections.into(), "connection"))),
        heading::warmup(load),
    ];
    let stages = load.stages.iter().map(|stage| {
        let [from, to] = [stage.from, stage.to].map(show::number);
        format!("{from} to {to} over {}", show::seconds(stage.seconds))
    });
    [join(parts, ", ")].into_iter().chain(stages).collect()
}

fn negotiated(run: &Measurement) -> [Fact; 4] {
    let negotiated = &run.negotiated;
    let alpn = negotiated.tls.as_ref().and_then(|tls| Some(format!("ALPN {}", tls.alpn.as_ref()?)));
    let protocol = [negotiated.http.clone(), negotiated.content_encoding.clone(), tls(negotiated), alpn];
    [
        Fact::new("Server", join([negotiated.server.clone(), addresses(negotiated)], " at ")),
        Fact::new("Negotiated", join(protocol, ", ")),
        Fact::new("Redirected to", negotiated.redirect.clone()),
        Fact::new("Generator", (run.generator.threads > 0).then(|| threads(&run.generator))),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_argument_back_unchanged() {
        let arguments = ["-c", "p99<1s", "it's $(x) `y`", "", "a b\\", "***"].map(str::to_owned);
        let script = format!("printf '%s\\n' {}", command_line(&arguments));
        let printed = std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
        assert_eq!(String::from_utf8(printed).unwrap().lines().collect::<Vec<_>>(), arguments);
    }
}
