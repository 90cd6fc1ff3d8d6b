//! Compares saved results. Nothing is sent.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use plimsoll_model::Invalid;
use plimsoll_model::result::{AnyResult, Basis, CompareResult};
use plimsoll_study::compare::{self, DEFAULT_NOISE, Saved, SavedSide};

use crate::args::{self, CompareArgs};

pub(super) fn compare(args: &CompareArgs, typed: &[OsString]) -> Result<CompareResult, Invalid> {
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
    let sides = args.variants.iter().map(|path| side(Path::new(path))).collect::<Result<Vec<_>, _>>()?;
    let named = super::numbered(args.variants.clone()).into_iter().zip(sides).collect();
    compare::of_saved(named, args.noise.unwrap_or(DEFAULT_NOISE), &args.each.settings.requirements)
}

/// Whether the file at `--json` is an experiment's result with the inputs straight after it, as when a name was
/// left out before `*.json`. One input is no such case: an experiment that is judged again looks like the experiment.
pub(super) fn may_be_meant_as_input(old: &CompareResult, args: &CompareArgs, typed: &[OsString]) -> bool {
    let [first, _, ..] = &args.variants[..] else { return false };
    let is_experiment = old.comparisons.iter().any(|comparison| matches!(comparison.basis, Basis::Rounds(_)));
    is_experiment && typed.windows(3).any(|words| words[0] == "--json" && words[2] == **first)
}

/// A file, or a folder whose `.json` files are runs of one variant.
fn side(path: &Path) -> Result<SavedSide, Invalid> {
    let files = if path.is_dir() { results_in(path)? } else { vec![path.to_owned()] };
    let mut runs = Vec::new();
    for file in &files {
        let name = file.display().to_string();
        let bytes = args::read_file("result", file, plimsoll_formats::saved::LARGEST)?;
        let run = match plimsoll_formats::saved::read(&name, &bytes)? {
            AnyResult::Run(result) => Saved::Run(result),
            AnyResult::Capacity(result) => Saved::Capacity(result),
            AnyResult::Sweep(result) => Saved::Sweep(result),
            AnyResult::Compare(result) if files.len() == 1 => return Ok(SavedSide::Comparison(result)),
            AnyResult::Watch(_) => {
                let cause = "it is a result of watch, which has no latencies to compare";
                return Err(Invalid::new(cause, "give results of run, capacity or sweep").at(name));
            }
            AnyResult::Traffic(_) => {
                let cause = "it is a result of traffic, which measured nothing";
                return Err(Invalid::new(cause, "give results of run, capacity or sweep").at(name));
            }
            AnyResult::Compare(_) => {
                return Err(Invalid::new("a comparison is not one run", "move it out of the folder").at(name));
            }
        };
        runs.push((name, run));
    }
    Ok(SavedSide::Runs(runs))
}

fn results_in(folder: &Path) -> Result<Vec<PathBuf>, Invalid> {
    let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = listed.map_err(|error| {
        Invalid::new(format!("it cannot be read ({})", error.kind()), "name a folder that you may read")
            .at(folder.display())
    })?;
    let is_hidden =
        |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|file| {
        file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json")) && !is_hidden(file)
    });
    files.sort();
    Ok(files)
}
