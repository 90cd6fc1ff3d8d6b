//! Rules about whether the latency samples represent the whole run.

use plimsoll_model::requirement::{Requirement, Statistic, samples_needed};
use plimsoll_model::result::{EndedBy, FindingId, Measurement, Second, Trust};
use plimsoll_model::show;

use super::{host, stalls};
use crate::alarm::Alarm;
use crate::signals::numbers::{mean, range};
use crate::signals::observation::Observation;
use crate::signals::{load, queue, steps};

pub fn starved_step(run: &Measurement) -> Option<Alarm> {
    let (step, longest) = run.fetches().find_map(|step| {
        let longest = step.waiting.max_ms().filter(|ms| *ms >= 500.0)?;
        (step.ok + step.late_ok + step.failed == 0 && run.requests.ok > 0).then_some((step, longest))
    })?;
    let evidence = format!(
        "The step {} never finished, after waiting up to {}. The percentiles cover only the other steps.",
        step.name,
        show::millis(longest),
    );
    let advice = "Check whether the server answers it at all: use --debug, or run for longer than --timeout.";
    Some(Alarm::doubt(FindingId::StarvedConnections, evidence, advice))
}

pub fn starved_connections(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    // A run may end in the middle of a stall, in which no connection is served.
    let ends_in_stall =
        run.waiting.silent_ms >= Some(400.0) && stalls::server_stalls(run, observed).is_some();
    let (starved, longest) = queue::starved(run).filter(|_| run.hung_for_ms().is_none() && !ends_in_stall)?;
    let evidence = format!(
        "{} waited up to {} without a response, while others got one in {}. The percentiles cover only those that \
         were served.",
        show::counted(starved, "connection"),
        show::millis(longest),
        show::millis(run.phases_ms.first_byte.p50?),
    );
    let advice = "Let the server handle more connections at once. Otherwise use fewer, or add --no-keepalive so that \
                  all of them are served in turn.";
    Some(Alarm::doubt(FindingId::StarvedConnections, evidence, advice))
}

/// Under a constant load, the start and the end of the run differ, or responses stop for a while.
pub fn not_steady(run: &Measurement, observed: &Observation) -> Option<Alarm> {
    // All users start together, and none reaches the last step until its think time has passed.
    let think = run.setup.think_seconds();
    if !load::is_open(run) && run.ended_by == EndedBy::Time && run.seconds < think {
        let (seconds, think) = (show::seconds(run.seconds), show::seconds(think));
        let evidence = format!(
            "The run lasted {seconds} and the think time is up to {think}, so its rate is not the users' real rate."
        );
        return Some(Alarm::doubt(
            FindingId::NotSteady,
            evidence,
            "Run it for several times the think time.",
        ));
    }
    let seconds: Vec<&Second> =
        load::whole_seconds(run).into_iter().filter(|second| second.at + 0.2 >= think).collect();
    let is_expected =
        load::is_staged(run) || steps::vary_the_load(run) || (seconds.len() as f64) < 6.0 * think;
    // A hang, a crash and a paused load generator have their own findings.
    let is_explained = run.hung_for_ms().is_some()
        || run.generator.stalled_seconds >= 0.5
        || host::process_died(observed).is_some();
    if is_expected || seconds.len() < 3 || is_explained {
        return None;
    }
    pause(run, &seconds).or_else(|| drift(run, &seconds))
}

fn response_rate(second: &Second) -> f64 {
    (second.ok + second.failed) as f64 / second.seconds
}

fn pause(run: &Measurement, seconds: &[&Second]) -> Option<Alarm> {
    // Slow responses come in waves, with nothing between them.
    if run.service_ms.min? > 250.0 || run.setup.think_seconds() > 0.5 {
        return None;
    }
    seconds.iter().enumerate().skip(1).find_map(|(index, quiet)| {
        let before = response_rate(seconds[index - 1]);
        let recovers = || seconds[index..].iter().any(|later| response_rate(later) >= before / 2.0);
        (before >= 30.0 && response_rate(quiet) < before / 10.0 && recovers()).then(|| {
            let evidence = format!(
                "Throughput fell from {} to {} req/s at {} into the run, and then recovered.",
                show::number(before),
                show::number(response_rate(quiet)),
                show::seconds(quiet.at),
            );
            let advice =
                "Find what paused the server at that time: garbage collection, a reload or a checkpoint.";
            Alarm::doubt(FindingId::NotSteady, evidence, advice)
        })
    })
}

fn drift(run: &Measurement, seconds: &[&Second]) -> Option<Alarm> {
    let third = (seconds.len() / 3).max(if seconds.len() >= 4 { 2 } else { 1 });
    let (first, last) = (&seconds[..third], &seconds[seconds.len() - third..]);
    // On a shared machine, one second often differs from the next by a third.
    let factor = if third == 1 { 2.0 } else { 1.5 };
    let change = |metric: fn(&Second) -> Option<f64>, factor: f64, min_difference: f64| {
        let values = |part: &[&Second]| part.iter().filter_map(|second| metric(second)).collect::<Vec<_>>();
        let (early, late) = (values(first), values(last));
        let (early_range, late_range) = (range(early.iter().copied())?, range(late.iter().copied())?);
        let are_apart = early_range.1 < late_range.0 || late_range.1 < early_range.0;
        let (early, late) = (mean(early)?, mean(late)?);
        (are_apart && early.max(late) >= factor * early.min(late) && (early - late).abs() >= min_difference)
            .then_some((early, late))
    };
    let (what, got_worse) = if load::is_open(run) {
        let (early, late) = change(|second| second.p50_ms.filter(|_| second.ok >= 10), 1.5 * factor, 5.0)?;
        (
            format!("The median latency went from {} to {}", show::millis(early), show::millis(late)),
            late > early,
        )
    } else {
        // Users send in waves, so one second may hold one more wave than the next.
        let wave = load::users(run).max(10) as f64;
        let (early, late) = change(|second| Some(response_rate(second)), factor, 1.5 * wave / third as f64)?;
        (
            format!("Throughput went from {} to {} req/s", show::number(early), show::number(late)),
            late < early,
        )
    };
    let advice = match got_worse {
        true if load::is_open(run) && queue::standing(run).is_some() => {
            "Lower --rate. At this rate the queue, and so the latency, grows for as long as the run lasts."
        }
        true => "Run it for longer to see where it settles, and look for something that fills up or leaks.",
        false => "Add --warmup, or make it longer: the server was still warming up.",
    };
    let evidence = format!("{what} between the start and the end of the run.");
    Some(Alarm::doubt(FindingId::NotSteady, evidence, advice))
}

/// A percentile with no sample above it is only the maximum.
pub fn too_few(run: &Measurement, requirements: &[Requirement]) -> Option<Alarm> {
    let all = run.whole_steps().map_or(run.latency_ms.count, |steps| steps.latency_ms.count);
    let required = requirements.iter().filter_map(|requirement| {
        let Some(Statistic::Percentile(percent @ ..100.0)) = requirement.latency() else { return None };
        match requirement.part.as_deref() {
            // A `once` step has one sample per user, however long the run.
            Some(name) => {
                Some((percent, run.part(name).filter(|part| !part.once)?.latency_ms.count, Some(name)))
            }
            None => Some((percent, all, None)),
        }
    });
    let has_too_few = |(percent, count, _): &(f64, u64, _)| (1..samples_needed(*percent)).contains(count);
    let relied_on =
        required.chain([(99.0, all, None)]).filter(has_too_few).max_by(|a, b| a.0.total_cmp(&b.0));
    let trust = if relied_on.is_some() { Trust::Doubtful } else { Trust::Good };
    let (percent, count, part) = relied_on.or(Some((99.9, all, None)).filter(has_too_few))?;
    let (samples, needed) = (show::counted(count, "sample"), show::count(samples_needed(percent)));
    let of = part.map(|name| format!(" of {name}")).unwrap_or_default();
    let evidence = format!("With {samples}{of}, p{percent} is only the slowest of them.");
    let advice = format!(
        "Run for longer: p{percent} needs at least {needed} samples, and ten times as many is better."
    );
    Some(Alarm::new(FindingId::TooFewSamples, trust, evidence, advice).about(&format!("p{percent}")))
}
