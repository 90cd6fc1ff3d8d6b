//! Compares saved results. Nothing is sent.

use std::path::{Path, PathBuf};

use plimsoll_files::Files;
use plimsoll_model::Invalid;
use plimsoll_model::result::{AnyResult, CompareResult};
use plimsoll_study::compare::{self, DEFAULT_NOISE, Gate, Saved, SavedSide};

use super::comparison::unique_names;

/// `noise` is the relative standard deviation between identical runs, for variants that have only one.
pub fn compare_saved(
    files: &Files,
    paths: &[String],
    noise: Option<f64>,
    gates: &[Gate],
) -> Result<CompareResult, Invalid> {
    let sides = paths.iter().map(|path| read_side(files, Path::new(path))).collect::<Result<Vec<_>, _>>()?;
    files.check_outputs()?;
    let named = unique_names(paths).into_iter().zip(sides).collect();
    compare::of_saved(named, noise.unwrap_or(DEFAULT_NOISE), gates)
}

/// A file, or a folder whose `.json` files are runs of one variant.
fn read_side(files: &Files, path: &Path) -> Result<SavedSide, Invalid> {
    let paths = if path.is_dir() { results_in(path)? } else { vec![path.to_owned()] };
    let mut runs = Vec::new();
    for file in &paths {
        let name = file.display().to_string();
        let bytes = files.read("result", file, plimsoll_formats::saved::MAX_BYTES)?;
        let run = match plimsoll_formats::saved::read(&name, &bytes)? {
            AnyResult::Run(result) => Saved::Run(result),
            AnyResult::Capacity(result) => Saved::Capacity(result),
            AnyResult::Sweep(result) => Saved::Sweep(result),
            AnyResult::Compare(result) if paths.len() == 1 => return Ok(SavedSide::Comparison(result)),
            AnyResult::CapacityEach(_) => {
                let cause = "it is a result of capacity --each, which has several capacities";
                return Err(
                    Invalid::new(cause, "give results of run, sweep, or capacity without --each").at(name)
                );
            }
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
        Invalid::new(
            format!("it cannot be read ({})", error.kind()),
            "check its permissions, or name another folder",
        )
        .at(folder.display())
    })?;
    let is_hidden =
        |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) && !is_hidden(file)
    });
    files.sort();
    Ok(files)
}
