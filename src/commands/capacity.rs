//! `plimsoll capacity`: the highest rate that meets the requirements.

use plimsoll_formats::access_log::{Source, Survey};
use plimsoll_model::Invalid;
use plimsoll_model::result::{Setup, Traffic};
use plimsoll_report::text;
use plimsoll_study::capacity::{self, Settings};

use super::Outcome;
use crate::args::{CapacityArgs, Outputs, StudyArgs};
use crate::study::{Runner, Subject, Surroundings};

const TRIAL_SECONDS: f64 = 3.0;

pub fn capacity(args: &CapacityArgs) -> Result<Outcome, Invalid> {
    let crate::args::Test { plan, requirements, .. } = args.traffic.test(&args.target)?;
    let settings = args.settings.settings_beside(requirements).on(args.fleet.controller()?);
    let (search, shape) = args.trials.capacity(&args.search, &settings.requirements, TRIAL_SECONDS)?;
    let (logs, outputs) = (&args.real_traffic, args.output.outputs()?);
    logs.iter().for_each(|log| crate::inputs::note(log));
    let source = Source { paths: logs, format: args.settings.watch.log_format.as_ref(), ..Source::default() };
    let real = (!logs.is_empty()).then(|| Survey::read(source, None)).transpose()?;
    let real = real.map(|survey| survey.traffic);
    real.iter().flat_map(text::traffic_notes).for_each(|note| crate::console::note(&note));
    find(Subject::alone(plan, shape, settings, true), &search, Some(&args.study), real.as_ref(), &outputs)
}

pub fn find(
    subject: Subject,
    search: &Settings,
    study: Option<&StudyArgs>,
    real_traffic: Option<&Traffic>,
    outputs: &Outputs,
) -> Result<Outcome, Invalid> {
    let (subjects, surroundings) = ([subject], Surroundings::default());
    let mut runner = Runner::new(&subjects, &surroundings, search, study, outputs)?;
    let required: Vec<String> = search.requirements.iter().map(ToString::to_string).collect();
    let aim = format!("Searching for the highest rate with {} and no growing queue", required.join(", "));
    outputs.console.print(&(text::study_heading(&Setup::from(&subjects[0].plan), &aim) + "\n"));
    let (mut result, halt) = capacity::search(&mut runner, search);
    result.headroom = real_traffic.map(|traffic| plimsoll_study::traffic::headroom(&result, traffic));
    result.fleet = runner.fleet(&mut result.verdict);
    let journal = runner.finish();
    let saved = outputs.deliver(&result, text::capacity);
    if let Some(journal) = journal {
        journal.close(halt.is_some() || !saved);
    }
    Ok(Outcome::of_study(halt, result.passed() && saved))
}
