//! `plimsoll run`: one load test.

use plimsoll_model::Invalid;
use plimsoll_model::result::Setup;
use plimsoll_report::text;
use plimsoll_runner::{Context, Run};

use crate::args::{RunArgs, Test};
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::{console, signals};

pub fn run(context: &Context, args: &RunArgs) -> Result<Outcome, Invalid> {
    let Test { plan, gives_load, requirements } = args.test(context)?;
    let mut settings =
        args.settings.settings(&context.files, requirements).with_workers(args.fleet.controller(context)?);
    if args.debug {
        settings.requirements.retain(|requirement| !requirement.needs_a_crash_test());
        settings.workload.trace = Some(console::line);
    }
    let outputs = Outputs::open_for_load(context, &args.output)?;
    signals::catch(context);
    let run = Run::prepare(context, &plan, &settings)?;
    outputs.print(&text::heading(&Setup::from(&plan)));
    let mut live = outputs.live_run(&plan.whole_load());
    if args.debug {
        // The view would hide the trace.
        live.close();
    }
    let mut finished = run.measure(&mut live);
    let done = finished.call_done_hook().inspect_err(console::error).is_ok();
    let saved = outputs.deliver(&finished.result);
    let outcome = Outcome::of_run(&finished.result, saved && done);
    if !gives_load && outcome == Outcome::Passed {
        outputs.print("\nThis was a light check. For load, add users (-c 50) or a rate (-r 1000).\n");
    }
    Ok(outcome)
}
