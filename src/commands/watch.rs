//! `plimsoll watch`: the verdict on a load that another tool sends.

use plimsoll_model::Invalid;
use plimsoll_runner::Context;
use plimsoll_runner::external::{self, ExternalRun};

use crate::args::WatchCommandArgs;
use crate::console::Console;
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::signals;

pub fn watch(context: &Context, args: &WatchCommandArgs) -> Result<Outcome, Invalid> {
    let watch = args.watch.options(&context.files);
    let target = args.target(&watch.targets)?;
    external::check_requirements(&args.requirements, !watch.access_logs.is_empty())?;
    let outputs = Outputs::open(context, &args.output)?;
    let stdout_to_stderr = outputs.console != Console::Stdout;
    let run = ExternalRun {
        command: &args.command,
        target,
        watch,
        requirements: &args.requirements,
        stdout_to_stderr,
    };
    signals::catch(context);
    let (result, interrupted) = run.measure(context)?;
    let saved = outputs.deliver(&result);
    Ok(Outcome::of(result.passed() && saved, interrupted))
}
