//! `plimsoll report`: any output again, from a saved result.

use plimsoll_formats::saved;
use plimsoll_model::Invalid;
use plimsoll_report::text;

use super::Outcome;
use crate::args::{self, ReportArgs};

/// The exit status tells whether the outputs were written. It does not judge the result again.
pub fn report(args: &ReportArgs) -> Result<Outcome, Invalid> {
    let (name, bytes) =
        (args.result.display().to_string(), args::read_file("result", &args.result, saved::LARGEST)?);
    let result = saved::read_whole(&name, &bytes)?;
    // Copied and not written anew, so that fields from a later version are kept.
    let json = plimsoll_formats::decode(&name, &bytes)?;
    let outputs = args.output.outputs()?;
    outputs.spare_inputs()?;
    let written = outputs.deliver_saved(&result, &|| json.to_string(), &text::saved(&result.result));
    Ok(if written { Outcome::Passed } else { Outcome::Failed })
}
