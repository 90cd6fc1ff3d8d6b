//! `plimsoll demo`: a capacity search against a built-in server.

use std::path::PathBuf;
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::plan::{Load, Plan, Request, Transport};
use plimsoll_model::show::printable;
use plimsoll_runner::Context;
use plimsoll_runner::servers::demo::{self, SERVICE_TIME, WORKERS};
use plimsoll_runner::study::{Shape, StudyOptions, Subject};
use plimsoll_study::capacity;

use super::capacity::find;
use crate::args::DemoArgs;
use crate::exports::HTML;
use crate::outcome::Outcome;
use crate::output::Outputs;

const TRIAL_SECONDS: f64 = 1.0;

pub fn demo(context: &Context, args: &DemoArgs) -> Result<Outcome, Invalid> {
    let mut outputs = Outputs::open_for_load(context, &args.output)?;
    let report = if outputs.output_of(&HTML).is_some() { None } else { add_report(&mut outputs) };
    let server = demo::start()?;
    let address = server.address;
    let limit = WORKERS as f64 / SERVICE_TIME.as_secs_f64();
    outputs.print(&format!(
        "The demo server handles {WORKERS} requests at a time, and each takes {SERVICE_TIME:?}: its limit is {limit} req/s.\n\
         The search does not know that.\n\n"
    ));
    let request = Request::get(format!("http://{address}/").parse()?);
    let plan = Plan::of_request(request, Load::users(1, Duration::from_secs(1)), Transport::default());
    let settings = args.settings.settings(&context.files, Vec::new());
    let search = capacity::Settings::new(&settings.requirements, TRIAL_SECONDS);
    let subject = Subject::single(plan, Shape::default(), settings, true);
    let outcome = find(context, subject, search, &StudyOptions::default(), None, &outputs)?;
    if let Some(path) = report.filter(|path| path.exists()) {
        outputs.print(&format!("\nThe report, with its charts, is {}\n", printable(&path.to_string_lossy())));
    }
    Ok(outcome)
}

/// In the current folder if that can be written to, and otherwise under a new name in the temporary one.
fn add_report(outputs: &mut Outputs) -> Option<PathBuf> {
    let here = std::env::current_dir().ok().map(|folder| folder.join("plimsoll-demo.html"));
    let elsewhere = std::env::temp_dir().join(format!("plimsoll-demo-{:08x}.html", fastrand::u32(..)));
    here.into_iter().chain([elsewhere]).find(|path| outputs.add_export(&HTML, path).is_ok())
}
