//! `plimsoll run`: one load test.

use plimsoll_model::plan::Plan;
use plimsoll_model::result::Setup;
use plimsoll_model::{Invalid, show};
use plimsoll_report::text;

use super::Outcome;
use crate::args::{Outputs, RunArgs, Test};
use crate::console::Console;
use crate::crash::CrashTest;
use crate::live::Live;
use crate::measure::{self, Settings};

pub fn run(args: &RunArgs) -> Result<Outcome, Invalid> {
    let Test { plan, gives_load, requirements } = args.test()?;
    let mut settings = args.settings.settings_beside(requirements).on(args.fleet.controller()?);
    if args.debug {
        settings.requirements.retain(|requirement| !requirement.needs_a_crash_test());
        settings.engine.trace = Some(|line| Console::Stderr.print(&(show::printable(line) + "\n")));
    }
    let outputs = args.output.outputs()?;
    // A log to replay is streamed, and so has not been noted as a plan is.
    crate::inputs::note(args.target.as_ref());
    outputs.spare_inputs()?;
    let outcome = run_plan(&plan, &settings, &outputs)?;
    if !gives_load && outcome == Outcome::Passed {
        outputs.console.print("\nThis was a light check. For load, add users (-c 50) or a rate (-r 1000).\n");
    }
    Ok(outcome)
}

pub fn run_plan(plan: &Plan, settings: &Settings, outputs: &Outputs) -> Result<Outcome, Invalid> {
    let crash = CrashTest::of(plan, settings)?;
    let mut ready = measure::prepare(plan, crash.as_ref().map_or(settings, |crash| &crash.settings))?;
    let epilogue = ready.take_epilogue();
    outputs.console.print(&text::heading(&Setup::from(plan)));
    let mut live = Live::of_run(&plan.whole_load(), outputs);
    if settings.engine.trace.is_some() {
        // The trace is what there is to see.
        live.close();
    }
    live.begin(&plan.into());
    let result = match &crash {
        Some(crash) => crash.measure(ready, &mut live),
        None => ready.measure(&mut live),
    };
    live.close();
    let done = measure::end_script(epilogue, &result.measurement);
    let saved = outputs.deliver(&result, text::run);
    Ok(Outcome::of_run(&result, saved && done))
}
