//! `plimsoll wrk`.

use plimsoll_model::Invalid;
use plimsoll_report::classic::wrk;

use super::{Listener, Outcome};
use crate::args::WrkArgs;
use crate::measure;

pub fn wrk(args: &WrkArgs) -> Result<Outcome, Invalid> {
    let (plan, mut settings, outputs) =
        (args.plan()?, args.ours.settings.settings(), args.ours.output.outputs()?);
    settings.engine.threads.get_or_insert(args.thread_count as u32);
    outputs.spare_inputs()?;
    let mut ready = measure::prepare(&plan, &settings)?;
    let epilogue = ready.take_epilogue();
    outputs.console.print(&wrk::heading(
        &args.url,
        args.duration.as_secs_f64(),
        args.thread_count,
        args.connections,
    ));
    let result = ready.measure(&mut Listener::new(|_| false));
    let saved = outputs.deliver(&result, |result| {
        let sent =
            args.prints_sent.then(|| format!("Sent {} requests\n\n", result.measurement.requests.sent));
        sent.unwrap_or_default() + &wrk::report(&result.measurement, args.percentiles())
    });
    let done = measure::end_script(epilogue, &result.measurement);
    Ok(super::conclude(&result, &outputs, saved && done))
}
