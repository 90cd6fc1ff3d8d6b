//! Rules about the load generator.

use plimsoll_model::result::{ErrorKind, FindingId, Generator, Measurement, Trust, WatchedRun};
use plimsoll_model::show;

use super::workers;
use crate::alarm::Alarm;
use crate::signals::cpu::of_a_core;
use crate::signals::generator::{Cause, PLIMSOLL, Saturated};
use crate::signals::load;
use crate::signals::observation::Observation;

/// A thread that sends load had no time to spare.
pub fn cpu(observed: &Observation) -> Option<Alarm> {
    let Saturated { name, thread, seconds_per_request, cause } = observed.generator.saturated?;
    let used = match cause {
        Cause::ToolCores => {
            format!(
                "The threads of {name} used {} of each core that they may use",
                show::percent(thread.running)
            )
        }
        _ => format!("The busiest thread of {name} used {}", of_a_core(thread.running)),
    };
    let cost = seconds_per_request.map(|seconds| format!(" ({} CPU/req)", show::seconds(seconds)));
    let waited = if thread.runnable >= 0.1 { " and waited for a core the rest of the time" } else { "" };
    let evidence =
        format!("{used}{}{waited}, so the server may be able to take more load.", cost.unwrap_or_default());
    let advice = match cause {
        Cause::Starved => {
            "Give plimsoll a core of its own, and remove any CPU limit on its container.".to_owned()
        }
        Cause::TooFewThreads { cores } => {
            format!("Raise --threads (up to {cores}) if cores are idle, or add machines with --on.")
        }
        Cause::TooFewCores => {
            "Add machines with --on ssh://HOST or --on kubernetes://, to send the load from more cores."
                .to_owned()
        }
        Cause::ToolThread => "Give it more threads or cores, or send the load with plimsoll run.".to_owned(),
        Cause::ToolCores => "Give it more cores, or send the load with plimsoll run.".to_owned(),
    };
    Some(Alarm::doubt(FindingId::GeneratorCpu, evidence, advice).about(name))
}

/// The same, if the load generator was busier than the server.
pub fn cpu_before_the_server(observed: &Observation) -> Option<Alarm> {
    let thread = observed.generator.saturated?.thread;
    cpu(observed).filter(|_| thread.demand() > observed.cpu.saturated_utilization() + 0.02)
}

/// plimsoll ran out of file descriptors or ports, or could not continue.
pub fn limit(run: &Measurement) -> Option<Alarm> {
    if let Some(fault) = &run.generator.fault {
        let evidence = format!("plimsoll could not continue: {fault}.");
        let (subject, advice) = match run.generator.script_fault() {
            Some(_) => (Generator::SCRIPT_SUBJECT, "Fix the script at that line, and run it again."),
            None => (PLIMSOLL, "Run it again. If this happens again, try --io poll."),
        };
        return Some(Alarm::new(FindingId::GeneratorLimit, Trust::Invalid, evidence, advice).about(subject));
    }
    let count = Some(run.errors_of(ErrorKind::Generator)).filter(|count| *count > 0)?;
    let example = run.error_examples.get(&ErrorKind::Generator).map_or("", String::as_str);
    let (cause, remedy) = example.split_once("; ").unwrap_or((example, "use fewer connections"));
    let evidence = format!(
        "{} failed in the load generator, not at the server: {cause}.",
        show::counted(count, "request")
    );
    Some(Alarm::doubt(FindingId::GeneratorLimit, evidence, show::capitalised(remedy) + ".").about(PLIMSOLL))
}

/// plimsoll closed the connections of users in think time, to stay within its limit on file descriptors.
pub fn closed_idle_connections(run: &Measurement) -> Option<Alarm> {
    let closed =
        Some(run.connections.closed_for_room).filter(|closed| *closed > 0 && limit(run).is_none())?;
    let evidence = format!(
        "plimsoll ran low on file descriptors and closed {} during think time, so it connected more often than real \
         users would.",
        show::counted(closed, "idle connection")
    );
    let advice = "Raise ulimit -n, or use fewer users.";
    Some(Alarm::doubt(FindingId::GeneratorLimit, evidence, advice).about(PLIMSOLL))
}

/// The tool that sent the load failed, and not because the user stopped it.
pub fn tool_failed(run: &WatchedRun) -> Option<Alarm> {
    let ending = match run.tool.exit_status {
        _ if run.interrupted => return None,
        Some(0) => return None,
        Some(status) => format!("exited with status {status}"),
        None => "was killed by a signal".to_owned(),
    };
    let evidence = format!("{} {ending} after {}.", run.tool.name, show::seconds(run.seconds));
    let advice = "Read its output: it may have sent only a part of its load, or none.";
    Some(Alarm::doubt(FindingId::ToolFailed, evidence, advice).about(&run.tool.name))
}

/// The server got less load than was asked for, or got it late.
pub fn load_not_delivered(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    stalled(run)
        .or_else(|| lagged(run))
        .or_else(|| left_unsent(run, observed))
        .or_else(|| workers::ran_out_of_rows(run))
}

fn stalled(run: &Measurement) -> Option<Alarm> {
    let stalled = run.generator.stalled_seconds;
    (stalled >= (run.seconds * 0.01).clamp(0.25, 0.9)).then(|| {
        let name = run
            .fleet
            .worker_with_max(|worker| Some(worker.stalled_seconds))
            .map_or(PLIMSOLL, |worker| &worker.name);
        let evidence = format!(
            "{name} itself was paused or had no core for {} of {}. The latencies include that time.",
            show::seconds(stalled),
            show::seconds(run.seconds),
        );
        not_delivered(name, evidence, "Run it again on an otherwise idle machine.")
    })
}

fn lagged(run: &Measurement) -> Option<Alarm> {
    let lag = load::lag(run)?;
    let name = lag.worker.unwrap_or(PLIMSOLL);
    let evidence = format!(
        "{name} started requests late, by {} at the median and {} at p99. The latencies include that time.",
        show::millis(lag.p50_ms),
        show::millis(lag.p99_ms),
    );
    Some(not_delivered(
        name,
        evidence,
        "Lower --rate. Otherwise raise --threads, or give plimsoll cores of its own.",
    ))
}

fn left_unsent(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    let (unsent, share) = (run.requests.unsent, load::unsent_share(run));
    if unsent < 2 || share < 0.01 {
        return None;
    }
    let allowed = |noun| show::counted(run.setup.load.connections.into(), noun);
    // A load generator with no time to read its responses also finds every connection busy.
    let (subject, cause, advice) = if run.generator.waited_for_connection < unsent
        || cpu_before_the_server(observed).is_some()
    {
        (PLIMSOLL, "plimsoll fell behind".to_owned(), "Lower --rate, or raise --threads.")
    } else if run.setup.think_seconds() > 0.0 && load::is_mostly_think_time(run) {
        let cause = format!("the {} allowed were all busy with an iteration, in think time", allowed("user"));
        ("connections", cause, "Raise --connections to the rate times the duration of an iteration.")
    } else {
        let cause = format!("the {} allowed were waiting for the server", allowed("connection"));
        let advice = "Lower --rate: the server cannot keep up. If it can serve more requests at once, raise \
                          --connections instead.";
        ("connections", cause, advice)
    };
    let (share, unsent) = (show::percent(share), show::count(unsent));
    let evidence = format!("{share} of the scheduled requests ({unsent}) were never sent, because {cause}.");
    Some(not_delivered(subject, evidence, advice))
}

fn not_delivered(subject: &str, evidence: String, advice: &str) -> Alarm {
    Alarm::doubt(FindingId::LoadNotDelivered, evidence, advice).about(subject)
}
