//! Rules about the generator itself.

use plimsoll_model::result::{ErrorKind, FindingId, Generator, Measurement, Tool, Trust};
use plimsoll_model::show;

use super::workers::{culprit, ran_out_unevenly};
use crate::diagnosis::Alarm;
use crate::diagnosis::signs::{cores, load};

const SUBJECT: &str = "plimsoll";

/// A thread that sends load had no time to spare.
pub fn cpu(run: &Measurement) -> Option<Alarm> {
    let thread = cores::generator_thread(run)?;
    // Under a quota, or beside a greedy neighbour, it is full at a small part of a core.
    let is_kept_waiting = thread.waited >= 0.5 && thread.wanted() >= 0.8 && cores::full_tier(run).is_none();
    if !is_kept_waiting && (thread.wanted() < 0.9 || thread.ran < 0.3) {
        return None;
    }
    let generator = &run.generator;
    // A run of a few milliseconds is mostly start-up.
    let is_start_up = generator.cpu_seconds.is_some_and(|seconds| seconds < 0.05);
    // A busy thread does more at each turn as load rises, so one that keeps to its schedule is no limit yet.
    let keeps_up = load::is_open(run) && lagged(run).is_none() && load::unsent_share(run) < 0.01;
    // Nor is one that sleeps more than the server does, or that only waits for the server's core.
    let server_is_fuller = server_fullness(run) >= 0.97 && thread.ran < 0.95;
    let sent_nothing = !load::is_foreign(run) && run.requests.sent == 0 && run.requests.unsent == 0;
    if is_start_up || sent_nothing || keeps_up || server_is_fuller {
        return None;
    }
    let busiest = run.fleet.most(|worker| worker.busiest_thread_cpu);
    let name = busiest.map_or(load::generator_name(run), |worker| &worker.name);
    let (threads, cores) =
        busiest.map_or((generator.threads, generator.cores), |worker| (worker.threads, worker.cores));
    let cost = generator.cpu_seconds.map(|seconds| seconds / run.requests.sent.max(1) as f64);
    let cost = cost.map(|seconds| format!(", {} a request", show::seconds(seconds))).unwrap_or_default();
    let waited = if thread.waited >= 0.1 { " and waited for one the rest of the time" } else { "" };
    let is_spread = cores::generator_is_spread(run);
    let (who, whole) =
        if is_spread { ("threads", "each core that they may use") } else { ("busiest thread", "a core") };
    let evidence = format!(
        "The {who} of {name} used {} of {whole}{cost}{waited}, so the server may take more than this.",
        show::percent(thread.ran.min(1.0)),
    );
    let advice = if is_spread {
        "Give it more cores, or send the load with plimsoll run.".to_owned()
    } else if load::is_foreign(run) {
        "Give it more threads or cores, or send the load with plimsoll run.".to_owned()
    } else if is_kept_waiting {
        "Give plimsoll a core of its own, and lift any CPU limit on its container.".to_owned()
    } else if threads < cores {
        format!("Raise --threads (up to {cores}) if cores are idle, or add machines with --on.")
    } else {
        "Send the load from more cores: add machines with --on ssh://HOST or --on kubernetes://.".to_owned()
    };
    Some(Alarm::doubt(FindingId::GeneratorCpu, evidence, advice).about(name))
}

/// The same, when the server had more time to spare than the generator.
pub fn cpu_before_the_servers(run: &Measurement) -> Option<Alarm> {
    cpu(run).filter(|_| {
        cores::generator_thread(run).is_some_and(|thread| thread.wanted() > server_fullness(run) + 0.02)
    })
}

/// How near to 1 the tier that is out of CPU came; 0 if none is.
fn server_fullness(run: &Measurement) -> f64 {
    cores::full_tier(run).map_or(0.0, |(tier, _)| tier.busiest.wanted().max(tier.cores.busy_share()))
}

/// It ran out of descriptors or ports, or broke down.
pub fn limit(run: &Measurement) -> Option<Alarm> {
    if let Some(fault) = &run.generator.fault {
        let evidence = format!("plimsoll could not go on: {fault}.");
        let (subject, advice) = match run.generator.script_fault() {
            Some(_) => (Generator::SCRIPT_SUBJECT, "Correct the script at that line, and run it again."),
            None => (SUBJECT, "Run it again; if it happens again, try --io poll."),
        };
        return Some(Alarm::new(FindingId::GeneratorLimit, Trust::Invalid, evidence, advice).about(subject));
    }
    let count = Some(run.errors_of(ErrorKind::Generator)).filter(|count| *count > 0)?;
    let example = run.error_examples.get(&ErrorKind::Generator).map_or("", String::as_str);
    let (cause, remedy) = example.split_once("; ").unwrap_or((example, "use fewer connections"));
    let evidence =
        format!("{} failed on this machine, not at the server: {cause}.", show::counted(count, "request"));
    let advice = format!("To lift the limit, {remedy}.");
    Some(Alarm::new(FindingId::GeneratorLimit, Trust::Doubtful, evidence, advice).about(SUBJECT))
}

/// It closed thinking users' connections to stay within its descriptors.
pub fn short_of_room(run: &Measurement) -> Option<Alarm> {
    let closed =
        Some(run.connections.closed_for_room).filter(|closed| *closed > 0 && limit(run).is_none())?;
    let evidence = format!(
        "plimsoll ran short of descriptors and closed {} of users who were thinking, so it connected more often than they would.",
        show::counted(closed, "connection")
    );
    Some(
        Alarm::doubt(FindingId::GeneratorLimit, evidence, "Raise ulimit -n, or use fewer users.")
            .about(SUBJECT),
    )
}

/// The command that was to send the load ended badly, and not because the user stopped it.
pub fn tool_failed(run: &Measurement, tool: &Tool) -> Option<Alarm> {
    let ending = match tool.exit_status {
        _ if run.interrupted => return None,
        Some(0) => return None,
        Some(status) => format!("exited with status {status}"),
        None => "was ended by a signal".to_owned(),
    };
    let evidence = format!("{} {ending} after {}.", tool.name, show::seconds(run.seconds));
    let advice = "Read its own output: it may have sent only a part of its load, or none.";
    Some(Alarm::doubt(FindingId::ToolFailed, evidence, advice).about(&tool.name))
}

/// The server got less load, or later, than was asked for.
pub fn load_not_delivered(run: &Measurement) -> Option<Alarm> {
    [stalled, lagged, left_unsent, ran_out_unevenly].into_iter().find_map(|rule| rule(run))
}

fn stalled(run: &Measurement) -> Option<Alarm> {
    let stalled = run.generator.stalled_seconds;
    (stalled >= (run.seconds * 0.01).clamp(0.25, 0.9)).then(|| {
        let name = culprit(run, |worker| Some(worker.stalled_seconds));
        let evidence = format!(
            "{name} itself was paused or kept off its core for {} of the {}; that time is in the latencies.",
            show::seconds(stalled),
            show::seconds(run.seconds),
        );
        behind(evidence, "Run it again on a machine that is doing nothing else.").about(name)
    })
}

fn lagged(run: &Measurement) -> Option<Alarm> {
    let lag = &run.generator.lag_ms;
    let (name, p50, p99) = match run.fleet.most(|worker| worker.lag_p99_ms.filter(|_| worker.lags())) {
        Some(worker) => (worker.name.as_str(), worker.lag_p50_ms?, worker.lag_p99_ms?),
        None => (SUBJECT, lag.p50?, lag.p99?),
    };
    (lag.count >= 20 && Generator::is_late(p50, p99)).then(|| {
        let evidence = format!(
            "{name} began requests late, by {} at the median and {} at p99; that time is in the latencies.",
            show::millis(p50),
            show::millis(p99),
        );
        behind(evidence, "Lower --rate, raise --threads, or give plimsoll cores of its own.").about(name)
    })
}

fn left_unsent(run: &Measurement) -> Option<Alarm> {
    let unsent = run.requests.unsent;
    let share = load::unsent_share(run);
    if unsent < 2 || share < 0.01 {
        return None;
    }
    let never_sent = format!(
        "{} of the requests that were due ({}) were never sent",
        show::percent(share),
        show::count(unsent)
    );
    // A generator with no time to read its responses also finds every connection busy.
    if run.generator.waited_for_connection < unsent || cpu_before_the_servers(run).is_some() {
        return Some(behind(
            format!("{never_sent}: plimsoll fell behind."),
            "Lower --rate, or raise --threads.",
        ));
    }
    if run.setup.think_seconds() > 0.0 && load::mostly_think(run) {
        let users = show::counted(run.setup.load.connections.into(), "user");
        let evidence =
            format!("{never_sent}, because the {users} allowed were all in an iteration, thinking.");
        return Some(
            behind(evidence, "Raise --connections to the rate times an iteration's length.")
                .about("connections"),
        );
    }
    let connections = show::counted(run.setup.load.connections.into(), "connection");
    let evidence = format!("{never_sent}, because the {connections} allowed were waiting for the server.");
    let advice = "The server is slower than this rate needs: lower --rate, or raise --connections if it can serve more at once.";
    Some(behind(evidence, advice).about("connections"))
}

fn behind(evidence: String, advice: &str) -> Alarm {
    Alarm::new(FindingId::LoadNotDelivered, Trust::Doubtful, evidence, advice).about(SUBJECT)
}
