//! `plimsoll traffic`: the real peak and the mix of requests in an access log. Nothing is sent.

use plimsoll_files::{FileKind, checksum};
use plimsoll_formats::access_log::{Source, Survey};
use plimsoll_model::Invalid;
use plimsoll_model::result::TrafficResult;
use plimsoll_runner::Context;

use crate::args::LogArgs;
use crate::console;
use crate::outcome::Outcome;
use crate::output::{self, Outputs};

const PLAN: FileKind =
    FileKind::with_head("a plan", |head| head.starts_with("# The mix of requests in an access log"));

pub fn traffic(context: &Context, args: &LogArgs) -> Result<Outcome, Invalid> {
    let (window, plan_options) = (args.window.window()?, args.plan_options()?);
    let mut outputs = Outputs::open(context, &args.output)?;
    args.logs.iter().for_each(|log| context.files.add_input(log));
    context.files.check_outputs()?;
    let plan_file = args.plan.as_ref().map(|path| outputs.add_file(PLAN, "--plan", path)).transpose()?;

    let source = Source { paths: &args.logs, window, format: args.log_format.as_ref() };
    let Survey { traffic, plan } = Survey::read(source, plan_options)?;
    let plan = plan.zip(plan_file);
    plan.iter().try_for_each(|((text, _), file)| checksum::check_unedited(file, text))?;
    let written = plan.and_then(|((text, summary), file)| {
        output::write(&file, &checksum::append(&text)).inspect_err(console::error).ok().map(|()| summary)
    });
    let has_plan_if_asked = written.is_some() == args.plan.is_some();
    let verdict = plimsoll_study::traffic::verdict(&traffic);
    let result = TrafficResult::new(traffic, written, verdict);
    let saved = outputs.deliver(&result);
    Ok(Outcome::of(saved && has_plan_if_asked, false))
}
