//! `plimsoll compare`: which variant is faster, by how much, and whether that is noise.

mod live;
mod saved;

use std::ffi::OsString;
use std::path::Path;

use plimsoll_import::Kind;
use plimsoll_model::Invalid;
use plimsoll_model::secrets::mask_url;
use plimsoll_report::text;

use super::Outcome;
use crate::args::CompareArgs;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Url,
    Saved,
    Experiment,
}

/// `typed` is the words after `compare`, which override an experiment's options.
pub fn compare(args: &CompareArgs, typed: &[OsString]) -> Result<Outcome, Invalid> {
    let sources = args.variants.iter().map(|variant| source(variant)).collect::<Result<Vec<_>, _>>()?;
    if sources.iter().any(|source| *source != sources[0]) {
        let remedy = "give only URLs and plans, only saved results, or one experiment";
        return Err(Invalid::new("the variants are of different sorts", remedy));
    }
    if args.noise.is_some() && sources[0] != Source::Saved {
        return Err(Invalid::new("repeats measure the noise here", "leave it out").at("--noise"));
    }
    let outputs = args.output.outputs()?;
    let (result, journal) = match sources[..] {
        [Source::Saved, ..] => {
            let result = saved::compare(args, typed)?;
            outputs.spare_inputs()?;
            outputs.spare_measurements(|old| !saved::may_be_meant_as_input(old, args, typed))?;
            (result, None)
        }
        [Source::Url] => {
            return Err(Invalid::new("there is only one URL or plan", "give the baseline, then the others"));
        }
        [Source::Url, ..] => live::of_urls(args)?.run(args, &outputs)?,
        [Source::Experiment] => live::of_experiment(args, typed)?.run(args, &outputs)?,
        _ => {
            return Err(Invalid::new(
                "there is more than one experiment",
                "put all the variants in one file",
            ));
        }
    };
    let saved = outputs.deliver(&result, text::compare);
    if let Some(journal) = journal {
        journal.close(result.interrupted || result.fleet.incomplete || !saved);
    }
    Ok(Outcome::of(result.passed() && saved, result.interrupted))
}

fn source(variant: &str) -> Result<Source, Invalid> {
    let path = Path::new(variant);
    let has_ending = |endings: &[&str]| {
        path.extension().is_some_and(|ending| endings.iter().any(|known| ending.eq_ignore_ascii_case(known)))
    };
    if variant.contains("://")
        || crate::args::is_pasted(variant)
        || std::fs::read(path).is_ok_and(|bytes| {
            plimsoll_formats::plan::is_plan(&bytes) || Kind::recognise(variant, &bytes) != Ok(None)
        })
    {
        Ok(Source::Url)
    } else if has_ending(&["yaml", "yml"]) {
        Ok(Source::Experiment)
    } else if has_ending(&["json"]) || path.exists() {
        Ok(Source::Saved)
    } else {
        let cause = format!("{:?} is neither a URL nor a file", mask_url(variant));
        Err(Invalid::new(cause, "begin a URL with http:// or https://"))
    }
}

/// Makes names unique: the same thing twice is a fair test of the noise.
fn numbered(names: Vec<String>) -> Vec<String> {
    let unique = |(index, name): (usize, &String)| match names[..index]
        .iter()
        .filter(|other| *other == name)
        .count()
    {
        0 => name.clone(),
        earlier => format!("{name} ({})", earlier + 1),
    };
    names.iter().enumerate().map(unique).collect()
}
