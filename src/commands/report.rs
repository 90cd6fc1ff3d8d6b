//! `plimsoll report`: any output again, from a saved result.

use plimsoll_formats::saved;
use plimsoll_model::Invalid;
use plimsoll_report::text;
use plimsoll_runner::Context;

use crate::args::ReportArgs;
use crate::exports::Saved;
use crate::outcome::Outcome;
use crate::output::Outputs;

/// The exit status says whether the outputs were written. It does not judge the result again.
pub fn report(context: &Context, args: &ReportArgs) -> Result<Outcome, Invalid> {
    let name = args.result.display().to_string();
    let bytes = context.files.read("result", &args.result, saved::MAX_BYTES)?;
    let result = saved::read_whole(&name, &bytes)?;
    let json = plimsoll_formats::decode(&name, &bytes)?;
    let outputs = Outputs::open(context, &args.output)?;
    let saved = Saved { result: &result, original_json: Some(&json) };
    Ok(Outcome::of(outputs.deliver_saved(&saved, &text::saved(&result.result)), false))
}
