//! `plimsoll traffic`: the real peak and the mix of requests in an access log. Nothing is sent.

use plimsoll_formats::access_log::{Source, Survey};
use plimsoll_model::Invalid;
use plimsoll_model::result::TrafficResult;
use plimsoll_report::text;

use super::Outcome;
use crate::args::LogArgs;
use crate::console;
use crate::output::{Form, seal};

pub fn traffic(args: &LogArgs) -> Result<Outcome, Invalid> {
    let (window, plan_options) = (args.window.window()?, args.plan_options()?);
    let mut outputs = args.output.outputs()?;
    args.logs.iter().for_each(|log| crate::inputs::note(log));
    outputs.spare_inputs()?;
    let plan_file =
        args.plan.as_ref().map(|path| outputs.beside(Form::TrafficPlan, "--plan", path)).transpose()?;

    let source = Source { paths: &args.logs, window, format: args.log_format.as_ref() };
    let Survey { traffic, plan } = Survey::read(source, plan_options)?;
    let plan = plan.zip(plan_file);
    plan.iter().try_for_each(|((text, _), file)| seal::spare_edits(file, text))?;
    let written = plan.and_then(|((text, summary), file)| {
        file.write(seal::sealed(&text).as_bytes()).inspect_err(console::error).ok().map(|()| summary)
    });
    let has_plan_if_asked = written.is_some() == args.plan.is_some();
    let verdict = plimsoll_study::traffic::verdict(&traffic);
    let result = TrafficResult::new(traffic, written, verdict);
    let saved = outputs.deliver(&result, text::traffic);
    Ok(if saved && has_plan_if_asked { Outcome::Passed } else { Outcome::Failed })
}
