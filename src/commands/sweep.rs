//! `plimsoll sweep`: the curve over users or rates.

use plimsoll_model::result::Setup;
use plimsoll_model::{Invalid, show};
use plimsoll_report::text;

use super::Outcome;
use crate::args::SweepArgs;
use crate::study::{Runner, Subject, Surroundings};

pub fn sweep(args: &SweepArgs) -> Result<Outcome, Invalid> {
    let crate::args::Test { plan, requirements, .. } = args.traffic.test(&args.target)?;
    let settings = args.settings.settings_beside(requirements).on(args.fleet.controller()?);
    let (sweep, shape) = args.trials.sweep(&args.overload, &settings.requirements, args.repeats)?;
    let outputs = args.output.outputs()?;
    let (subjects, surroundings) =
        ([Subject::alone(plan, shape, settings, sweep.is_unbounded())], Surroundings::default());
    let mut runner = Runner::new(&subjects, &surroundings, &sweep, Some(&args.study), &outputs)?;
    let over =
        if sweep.first_step().is_some_and(|step| step.connections().is_some()) { "users" } else { "rates" };
    let aim =
        format!("Sweeping over {over}, with {} at each step", show::counted(args.repeats.into(), "trial"));
    outputs.console.print(&(text::study_heading(&Setup::from(&subjects[0].plan), &aim) + "\n"));
    let (mut result, halt) = plimsoll_study::sweep::sweep(&mut runner, &sweep);
    result.fleet = runner.fleet(&mut result.verdict);
    let journal = runner.finish();
    let saved = outputs.deliver(&result, text::sweep);
    if let Some(journal) = journal {
        journal.close(halt.is_some() || !saved);
    }
    Ok(Outcome::of_study(halt, result.passed() && saved))
}
