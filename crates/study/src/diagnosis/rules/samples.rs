//! Rules about whether the samples stand for the whole run.

use plimsoll_model::requirement::{Requirement, Statistic};
use plimsoll_model::result::{EndedBy, FindingId, Measurement, Second, Trust};
use plimsoll_model::show;

use crate::diagnosis::Alarm;
use crate::diagnosis::signs::{load, mean, queue, range, steps};
use crate::requirements::samples_needed;

pub fn starved_connections(run: &Measurement) -> Option<Alarm> {
    unanswered_step(run).or_else(|| unanswered_connections(run))
}

fn unanswered_step(run: &Measurement) -> Option<Alarm> {
    let (step, longest) = run.fetches().find_map(|step| {
        let longest = step.waiting.max_ms().filter(|ms| *ms >= 500.0)?;
        (step.ok + step.late_ok + step.failed == 0 && run.requests.ok > 0).then_some((step, longest))
    })?;
    let evidence = format!(
        "The step {} never ended, in waits of up to {}; the percentiles describe only the other steps.",
        step.name,
        show::millis(longest),
    );
    let advice = "See whether the server answers it at all: run for longer than --timeout, or use --debug.";
    Some(Alarm::doubt(FindingId::StarvedConnections, evidence, advice))
}

fn unanswered_connections(run: &Measurement) -> Option<Alarm> {
    // A run may end in the middle of a stall, in which nobody is answered.
    let ends_in_stall = run.waiting.silent_ms >= Some(400.0) && super::stalls::server_stalls(run).is_some();
    let (starved, longest) = queue::starved(run).filter(|_| run.hung_for_ms().is_none() && !ends_in_stall)?;
    let evidence = format!(
        "{} waited up to {} without an answer, while others got theirs in {}; the percentiles describe the lucky ones.",
        show::counted(starved, "connection"),
        show::millis(longest),
        show::millis(run.phases_ms.first_byte.p50?),
    );
    let advice =
        "Let the server take more connections at once, or use fewer; --no-keepalive makes them take turns.";
    Some(Alarm::doubt(FindingId::StarvedConnections, evidence, advice))
}

/// Under a load that does not change, the start and the end of the run differ, or responses stop for a while.
pub fn not_steady(run: &Measurement) -> Option<Alarm> {
    // Users who think begin together, and an open model has not reached its last steps until the first have thought.
    let think = run.setup.think_seconds();
    if !load::is_open(run) && run.ended_by == EndedBy::Time && run.seconds < think {
        let (seconds, think) = (show::seconds(run.seconds), show::seconds(think));
        let evidence = format!(
            "The run lasted {seconds} and users think for up to {think}, so its rate is not their pace."
        );
        return Some(Alarm::doubt(
            FindingId::NotSteady,
            evidence,
            "Run it for several times the think time.",
        ));
    }
    let seconds: Vec<&Second> =
        load::whole_seconds(run).into_iter().filter(|second| second.at + 0.2 >= think).collect();
    let is_meant = load::is_staged(run) || steps::vary_the_load(run) || (seconds.len() as f64) < 6.0 * think;
    // A hang, a death and a paused generator have their own findings.
    let is_explained = run.hung_for_ms().is_some()
        || run.generator.stalled_seconds >= 0.5
        || super::host::process_died(run).is_some();
    if is_meant || seconds.len() < 3 || is_explained {
        return None;
    }
    pause(run, &seconds).or_else(|| drift(run, &seconds))
}

fn responses(second: &Second) -> f64 {
    (second.ok + second.failed) as f64 / second.seconds
}

fn pause(run: &Measurement, seconds: &[&Second]) -> Option<Alarm> {
    // Slow responses come in waves, with nothing between them.
    if run.service_ms.min? > 250.0 || run.setup.think_seconds() > 0.5 {
        return None;
    }
    seconds.iter().enumerate().skip(1).find_map(|(index, quiet)| {
        let before = responses(seconds[index - 1]);
        let resumes = || seconds[index..].iter().any(|later| responses(later) >= before / 2.0);
        (before >= 30.0 && responses(quiet) < before / 10.0 && resumes()).then(|| {
            let evidence = format!(
                "Responses fell from {} a second to {} at {} into the run, and then came back.",
                show::number(before),
                show::number(responses(quiet)),
                show::seconds(quiet.at),
            );
            let advice =
                "Look for a pause in the server at that moment: garbage collection, a reload, a checkpoint.";
            Alarm::doubt(FindingId::NotSteady, evidence, advice)
        })
    })
}

fn drift(run: &Measurement, seconds: &[&Second]) -> Option<Alarm> {
    let third = (seconds.len() / 3).max(if seconds.len() >= 4 { 2 } else { 1 });
    let (first, last) = (&seconds[..third], &seconds[seconds.len() - third..]);
    // One second on a shared machine often differs from the next by a third.
    let factor = if third == 1 { 2.0 } else { 1.5 };
    let change = |figure: &dyn Fn(&Second) -> Option<f64>, factor: f64, least: f64| {
        let values = |part: &[&Second]| part.iter().filter_map(|second| figure(second)).collect::<Vec<_>>();
        let (early, late) = (values(first), values(last));
        let (early_range, late_range) = (range(early.iter().copied())?, range(late.iter().copied())?);
        let are_apart = early_range.1 < late_range.0 || late_range.1 < early_range.0;
        let (early, late) = (mean(early)?, mean(late)?);
        (are_apart && early.max(late) >= factor * early.min(late) && (early - late).abs() >= least)
            .then_some((early, late))
    };
    let (evidence, worsens) = if load::is_open(run) {
        let (early, late) = change(&|second| second.p50_ms.filter(|_| second.ok >= 10), 1.5 * factor, 5.0)?;
        (
            format!("The median latency went from {} to {}", show::millis(early), show::millis(late)),
            late > early,
        )
    } else {
        // Users move in step, so a second may hold one more round of them than the next.
        let a_round = load::users(run).max(10) as f64;
        let (early, late) = change(&|second| Some(responses(second)), factor, 1.5 * a_round / third as f64)?;
        (
            format!("The rate went from {} to {} a second", show::number(early), show::number(late)),
            late < early,
        )
    };
    let advice = match worsens {
        true if load::is_open(run) && queue::standing(run).is_some() => {
            "The queue grows for as long as the run lasts, and the latency with it: lower --rate."
        }
        true => "Run it for longer to see where it settles, and look for something that fills up or leaks.",
        false => "The server was still warming up: add --warmup, or lengthen it.",
    };
    Some(Alarm::doubt(
        FindingId::NotSteady,
        format!("{evidence} between the start of the run and its end."),
        advice,
    ))
}

/// A percentile with no sample beyond it is only the maximum under another name.
pub fn too_few(run: &Measurement, requirements: &[Requirement]) -> Option<Alarm> {
    let all = run.whole_steps().map_or(run.latency_ms.count, |steps| steps.latency_ms.count);
    let required = requirements.iter().filter_map(|requirement| {
        let Some(Statistic::Percentile(percent @ ..100.0)) = requirement.latency() else { return None };
        match requirement.part.as_deref() {
            // A `once` step is done once by each user, however long the run.
            Some(name) => {
                Some((percent, run.part(name).filter(|part| !part.once)?.latency_ms.count, Some(name)))
            }
            None => Some((percent, all, None)),
        }
    });
    let is_short = |(percent, count, _): &(f64, u64, _)| (1..samples_needed(*percent)).contains(count);
    let relied_on = required.chain([(99.0, all, None)]).filter(is_short).max_by(|a, b| a.0.total_cmp(&b.0));
    let trust = if relied_on.is_some() { Trust::Doubtful } else { Trust::Good };
    let (percent, count, part) = relied_on.or(Some((99.9, all, None)).filter(is_short))?;
    let (samples, needed) = (show::counted(count, "sample"), show::count(samples_needed(percent)));
    let of = part.map(|name| format!(" of {name}")).unwrap_or_default();
    let evidence = format!("With {samples}{of}, p{percent} is only the slowest of them.");
    let advice =
        format!("For p{percent}, run long enough for {needed} samples, and better ten times as many.");
    Some(Alarm::new(FindingId::TooFewSamples, trust, evidence, advice).about(&format!("p{percent}")))
}
