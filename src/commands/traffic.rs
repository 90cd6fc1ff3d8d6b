//! `plimsoll traffic`: the real peak and the mix of requests in an access log. Nothing is sent.

use std::path::Path;

use plimsoll_formats::access_log::{Source, Survey};
use plimsoll_model::Invalid;
use plimsoll_model::result::TrafficResult;
use plimsoll_report::text;

use super::Outcome;
use crate::args::LogArgs;
use crate::console::{self, Console};
use crate::output::Output;

pub fn traffic(args: &LogArgs) -> Result<Outcome, Invalid> {
    let (window, plan_options) = (args.window.window()?, args.plan_options()?);
    let mut outputs = args.output.outputs()?;
    args.logs.iter().for_each(|log| crate::inputs::note(log));
    outputs.spare_inputs()?;
    let plan_file = args.plan.as_deref().map(plan_file).transpose()?;
    plan_file.iter().try_for_each(|plan| outputs.leave_room_for(plan))?;
    if args.plan.as_deref() == Some(Path::new("-")) && outputs.console == Console::Stdout {
        outputs.console = Console::Stderr;
    }

    let source = Source { paths: &args.logs, window, format: args.log_format.as_ref() };
    let Survey { traffic, plan } = Survey::read(source, plan_options)?;
    let written = plan.zip(plan_file).and_then(|((text, summary), file)| {
        file.write(text.as_bytes()).inspect_err(console::error).ok().map(|()| summary)
    });
    let has_plan_if_asked = written.is_some() == args.plan.is_some();
    let verdict = plimsoll_study::traffic::verdict(&traffic);
    let result = TrafficResult::new(traffic, written, verdict);
    let saved = outputs.deliver(&result, &text::traffic(&result));
    Ok(if saved && has_plan_if_asked { Outcome::Passed } else { Outcome::Failed })
}

/// `traffic --plan access.log*` must not put a plan in place of the first log.
fn plan_file(path: &Path) -> Result<Output, Invalid> {
    let is_yaml = path.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
    if !is_yaml
        && !path.starts_with("/dev")
        && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
    {
        let invalid = Invalid::new("it exists and may not be a plan", "name a file that ends in .yaml");
        return Err(invalid.at(format_args!("--plan {}", path.display())));
    }
    Output::check("--plan", path)
}
