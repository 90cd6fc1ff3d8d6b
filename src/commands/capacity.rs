//! `plimsoll capacity`: the highest rate that meets the requirements.

use plimsoll_formats::access_log::{Source, Survey};
use plimsoll_model::Invalid;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{Setup, Traffic};
use plimsoll_report::text;
use plimsoll_runner::Context;
use plimsoll_runner::study::{Scenarios, Study, StudyOptions, Subject};
use plimsoll_study::capacity::Settings;
use plimsoll_study::capacity::each::Searches;

use crate::args::{CapacityArgs, Test};
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::{console, signals};

const TRIAL_SECONDS: f64 = 3.0;

pub fn capacity(context: &Context, args: &CapacityArgs) -> Result<Outcome, Invalid> {
    let Test { plan, requirements, .. } = args.traffic.test(&context.files, &args.target)?;
    let settings =
        args.settings.settings(&context.files, requirements).with_workers(args.fleet.controller(context)?);
    if args.each {
        return find_each(context, Scenarios { plan, settings, cooldown: args.cooldown }, args);
    }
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

fn find_each(context: &Context, scenarios: Scenarios, args: &CapacityArgs) -> Result<Outcome, Invalid> {
    let outputs = Outputs::open_for_load(context, &args.output)?;
    let search =
        |requirements: &[Requirement]| args.trials.capacity(&args.search, requirements, TRIAL_SECONDS);
    signals::catch(context);
    let study = scenarios.prepare(context, search, &args.study.options())?;
    let Searches { title, scenarios } = study.searches();
    let is_shared =
        |required: &&Requirement| scenarios.iter().all(|(_, it)| it.requirements.contains(required));
    let all = || scenarios.iter().flat_map(|(_, search)| &search.requirements);
    let shared = scenarios.iter().take(1).flat_map(|(_, search)| &search.requirements).filter(is_shared);
    let own = all().any(|required| !is_shared(&required)).then(|| "its own requirements".to_owned());
    let goal = goal("Searching each scenario alone", shared.map(ToString::to_string).chain(own));
    outputs.print(&(text::each_heading(title, scenarios.len(), &goal) + "\n"));
    let completed = study.run(&mut outputs.live_study());
    let saved = outputs.deliver(&completed.result);
    let passed = completed.result.passed() && saved;
    Ok(Outcome::of_study(completed.close(saved), passed))
}

fn goal(searching: &str, required: impl Iterator<Item = String>) -> String {
    format!(
        "{searching} for the highest rate with {} and no growing queue",
        Vec::from_iter(required).join(", ")
    )
}

pub(super) fn find(
    context: &Context,
    subject: Subject,
    search: Settings,
    options: &StudyOptions,
    real_traffic: Option<&Traffic>,
    outputs: &Outputs,
) -> Result<Outcome, Invalid> {
    let goal = goal("Searching", search.requirements.iter().map(ToString::to_string));
    signals::catch(context);
    let study = Study::of(context, subject, search, options)?;
    outputs.print(&(text::study_heading(&Setup::from(study.plan()), &goal) + "\n"));
    let completed = study.run(real_traffic, &mut outputs.live_study());
    let saved = outputs.deliver(&completed.result);
    let passed = completed.result.passed() && saved;
    Ok(Outcome::of_study(completed.close(saved), passed))
}
