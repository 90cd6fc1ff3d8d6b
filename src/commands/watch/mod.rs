//! `plimsoll watch`: the verdict on a load that another tool sends.

mod tool;

use std::time::{Instant, SystemTime};

use plimsoll_model::Invalid;
use plimsoll_model::result::{Measurement, WatchResult};
use plimsoll_report::text;
use plimsoll_watch::{Generator, Monitor};

use super::Outcome;
use crate::args::WatchCommandArgs;
use crate::interrupt;

pub fn watch(args: &WatchCommandArgs) -> Result<Outcome, Invalid> {
    let (target, requirements) = (args.target()?, args.requirements()?);
    let outputs = args.output.outputs()?;
    let addresses = target.as_ref().map(|target| target.addresses()).transpose()?.unwrap_or_default();
    let mut lookout = Monitor::new(&args.watch.options(), &addresses, Generator::Command)?;
    outputs.spare_inputs()?;
    let interrupt = interrupt::flag();

    let shift = lookout.begin();
    let (started_at, began) = (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now());
    let mut running = tool::Running::start(&args.command, outputs.console)?;
    let interrupted = running.wait_or(&interrupt);
    shift.end();
    let (started_at, seconds) = (started_at.as_secs_f64(), began.elapsed().as_secs_f64());
    let tool = running.stop();
    let mut run = Measurement { started_at, seconds, interrupted, ..Measurement::default() };
    shift.complete_from_logs(&mut run);

    let verdict = plimsoll_study::diagnose_tool(&run, &tool);
    let judgements = plimsoll_study::judge(requirements, &run, &verdict);
    let result = WatchResult::new(tool, target.map(|target| target.to_string()), run, judgements, verdict);
    let saved = outputs.deliver(&result, text::watch);
    Ok(Outcome::of(result.passed() && saved, interrupted))
}
