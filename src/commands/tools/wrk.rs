//! `plimsoll wrk`.

use plimsoll_model::Invalid;
use plimsoll_report::classic::wrk;
use plimsoll_runner::{Context, Run};

use super::common::{OnSamples, conclude};
use crate::args::WrkArgs;
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::{console, signals};

pub fn wrk(context: &Context, args: &WrkArgs) -> Result<Outcome, Invalid> {
    let (plan, mut settings, outputs) = (
        args.plan(&context.files)?,
        args.ours.settings.settings(&context.files, Vec::new()),
        Outputs::open(context, &args.ours.output)?,
    );
    settings.engine.threads.get_or_insert(args.thread_count as u32);
    signals::catch(context);
    let run = Run::prepare(context, &plan, &settings)?;
    outputs.print(&wrk::heading(&args.url, args.duration.as_secs_f64(), args.thread_count, args.connections));
    let mut finished = run.measure(&mut OnSamples::new(|_| false));
    let saved = outputs.deliver_classic(&finished.result, |result| {
        let sent =
            args.prints_sent.then(|| format!("Sent {} requests\n\n", result.measurement.requests.sent));
        sent.unwrap_or_default() + &wrk::report(&result.measurement, args.percentiles())
    });
    let done = finished.call_done_hook().inspect_err(console::error).is_ok();
    Ok(conclude(&finished.result, &outputs, saved && done))
}
