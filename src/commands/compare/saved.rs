//! Compares saved results. Nothing is sent.

use std::ffi::OsString;

use plimsoll_files::{Files, Output};
use plimsoll_model::Invalid;
use plimsoll_model::result::{AnyResult, Basis, CompareResult};
use plimsoll_runner::study::compare_saved;

use crate::args::{self, CompareArgs};
use crate::exports::JSON;
use crate::outcome::Outcome;
use crate::output::Outputs;

pub(super) fn compare(
    files: &Files,
    args: &CompareArgs,
    typed: &[OsString],
    outputs: &Outputs,
) -> Result<Outcome, Invalid> {
    refuse_load_options(args, typed)?;
    let result = compare_saved(files, &args.variants, args.noise, &args.each.settings.requirements)?;
    outputs.output_of(&JSON).map_or(Ok(()), |json| check_replaceable(json, args, typed))?;
    let saved = outputs.deliver(&result);
    Ok(Outcome::of(result.passed() && saved, result.interrupted))
}

fn refuse_load_options(args: &CompareArgs, typed: &[OsString]) -> Result<(), Invalid> {
    let own = [
        ("repeats", args.repeats.is_some()),
        ("cooldown", args.cooldown.is_some()),
        ("prometheus", args.output.prometheus.is_some()),
        ("on", !args.fleet.on.is_empty()),
        ("resume", args.study.resume),
        ("journal", args.study.journal.is_some()),
    ];
    let own = own.into_iter().filter(|(_, given)| *given).map(|(name, _)| name.to_owned());
    if let Some(option) = args::typed_options(typed).into_iter().chain(own).find(|option| option != "require")
    {
        let invalid = Invalid::new("saved results are not measured again", "leave it out");
        return Err(invalid.at(format_args!("--{option}")));
    }
    Ok(())
}

/// `compare --json *.json` must not replace the first of the results with the comparison.
fn check_replaceable(json: &Output, args: &CompareArgs, typed: &[OsString]) -> Result<(), Invalid> {
    let bytes = json.path().and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    let is_measurement = match plimsoll_formats::saved::read(&json.name, &bytes) {
        Ok(AnyResult::Compare(old)) => may_be_meant_as_input(&old, args, typed),
        // What cannot be read, such as a result in a newer format, may be a measurement too.
        _ => !bytes.is_empty(),
    };
    if is_measurement {
        let remedy = "give a new file name directly after the option, or delete that file first";
        return Err(Invalid::new("the file holds a measurement, and not an earlier comparison", remedy)
            .at(&json.name));
    }
    Ok(())
}

/// Whether the file at `--json` is an experiment's result with the inputs directly after it, as when a name was
/// left out before `*.json`. This does not apply to a single input: an experiment that is judged again looks like the experiment.
fn may_be_meant_as_input(old: &CompareResult, args: &CompareArgs, typed: &[OsString]) -> bool {
    let [first, _, ..] = &args.variants[..] else { return false };
    let is_experiment = old.comparisons.iter().any(|comparison| matches!(comparison.basis, Basis::Rounds(_)));
    is_experiment && typed.windows(3).any(|words| words[0] == "--json" && words[2] == **first)
}
