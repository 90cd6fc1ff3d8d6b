//! `plimsoll capacity`: the highest rate that meets the requirements.

use plimsoll_formats::access_log::{Source, Survey};
use plimsoll_model::Invalid;
use plimsoll_model::result::{Setup, Traffic};
use plimsoll_report::text;
use plimsoll_runner::Context;
use plimsoll_runner::study::{Study, StudyOptions, Subject};
use plimsoll_study::capacity::Settings;

use crate::args::{CapacityArgs, Test};
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::{console, signals};

const TRIAL_SECONDS: f64 = 3.0;

pub fn capacity(context: &Context, args: &CapacityArgs) -> Result<Outcome, Invalid> {
    let Test { plan, requirements, .. } = args.traffic.test(&context.files, &args.target)?;
    let settings =
        args.settings.settings(&context.files, requirements).with_workers(args.fleet.controller(context)?);
    let (search, shape) = args.trials.capacity(&args.search, &settings.requirements, TRIAL_SECONDS)?;
    let (logs, outputs) = (&args.real_traffic, Outputs::open_for_load(context, &args.output)?);
    logs.iter().for_each(|log| context.files.add_input(log));
    let source = Source { paths: logs, format: args.settings.watch.log_format.as_ref(), ..Source::default() };
    let real = (!logs.is_empty()).then(|| Survey::read(source, None)).transpose()?;
    let real = real.map(|survey| survey.traffic);
    real.iter().flat_map(text::traffic_notes).for_each(|note| console::note(&note));
    let subject = Subject::single(plan, shape, settings, true);
    find(context, subject, search, &args.study.options(), real.as_ref(), &outputs)
}

pub(super) fn find(
    context: &Context,
    subject: Subject,
    search: Settings,
    options: &StudyOptions,
    real_traffic: Option<&Traffic>,
    outputs: &Outputs,
) -> Result<Outcome, Invalid> {
    let required: Vec<String> = search.requirements.iter().map(ToString::to_string).collect();
    let goal = format!("Searching for the highest rate with {} and no growing queue", required.join(", "));
    signals::catch(context);
    let study = Study::of(context, subject, search, options)?;
    outputs.print(&(text::study_heading(&Setup::from(study.plan()), &goal) + "\n"));
    let completed = study.run(real_traffic, &mut outputs.live_study());
    let saved = outputs.deliver(&completed.result);
    let passed = completed.result.passed() && saved;
    Ok(Outcome::of_study(completed.close(saved), passed))
}
