//! `plimsoll sweep`: throughput and latency over a range of users or rates.

use plimsoll_model::result::Setup;
use plimsoll_model::{Invalid, show};
use plimsoll_report::text;
use plimsoll_runner::Context;
use plimsoll_runner::study::{Study, Subject};

use crate::args::{SweepArgs, Test};
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::signals;

pub fn sweep(context: &Context, args: &SweepArgs) -> Result<Outcome, Invalid> {
    let Test { plan, requirements, .. } = args.traffic.test(&context.files, &args.target)?;
    let settings =
        args.settings.settings(&context.files, requirements).with_workers(args.fleet.controller(context)?);
    let (sweep, shape) = args.trials.sweep(&args.overload, &settings.requirements, args.repeats)?;
    let outputs = Outputs::open_for_load(context, &args.output)?;
    let over =
        if sweep.first_step().is_some_and(|step| step.connections().is_some()) { "users" } else { "rates" };
    let goal =
        format!("Sweeping over {over}, with {} at each level", show::counted(args.repeats.into(), "trial"));
    let subject = Subject::single(plan, shape, settings, sweep.is_unbounded());
    signals::catch(context);
    let study = Study::of(context, subject, sweep, &args.study.options())?;
    outputs.print(&(text::study_heading(&Setup::from(study.plan()), &goal) + "\n"));
    let completed = study.run(&mut outputs.live_study());
    let saved = outputs.deliver(&completed.result);
    let passed = completed.result.passed() && saved;
    Ok(Outcome::of_study(completed.close(saved), passed))
}
