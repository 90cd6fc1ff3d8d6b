//! `plimsoll compare`: which variant is faster, by how much, and whether the difference is noise.

mod live;
mod saved;

use std::ffi::OsString;
use std::path::Path;

use plimsoll_import::Kind;
use plimsoll_model::Invalid;
use plimsoll_model::secrets::mask_url;
use plimsoll_runner::Context;

use crate::args::{CompareArgs, is_pasted};
use crate::outcome::Outcome;
use crate::output::Outputs;

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Url,
    Saved,
    Experiment,
}

/// `typed` holds the arguments after `compare`, which override an experiment's options.
pub fn compare(context: &Context, args: &CompareArgs, typed: &[OsString]) -> Result<Outcome, Invalid> {
    let sources = args.variants.iter().map(|variant| source(variant)).collect::<Result<Vec<_>, _>>()?;
    if sources.iter().any(|source| *source != sources[0]) {
        let remedy = "give only URLs and plans, only saved results, or one experiment";
        return Err(Invalid::new("the variants are of different kinds", remedy));
    }
    if args.noise.is_some() && sources[0] != Source::Saved {
        return Err(Invalid::new(
            "it is only for saved results: here the repeats measure the noise",
            "leave it out",
        )
        .at("--noise"));
    }
    let outputs = Outputs::open_for_load(context, &args.output)?;
    let comparison = match sources[..] {
        [Source::Saved, ..] => return saved::compare(&context.files, args, typed, &outputs),
        [Source::Url] => {
            return Err(Invalid::new("there is only one URL or plan", "give the baseline, then the others"));
        }
        [Source::Url, ..] => live::of_urls(&context.files, args)?,
        [Source::Experiment] => live::of_experiment(&context.files, args, typed)?,
        _ => {
            return Err(Invalid::new(
                "there is more than one experiment",
                "put all the variants in one file",
            ));
        }
    };
    live::run(context, comparison, args, &outputs)
}

fn source(variant: &str) -> Result<Source, Invalid> {
    let path = Path::new(variant);
    let has_extension = |extensions: &[&str]| {
        path.extension()
            .is_some_and(|extension| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
    };
    if variant.contains("://")
        || is_pasted(variant)
        || std::fs::read(path).is_ok_and(|bytes| {
            plimsoll_formats::plan::is_plan(&bytes) || Kind::recognise(variant, &bytes) != Ok(None)
        })
    {
        Ok(Source::Url)
    } else if has_extension(&["yaml", "yml"]) {
        Ok(Source::Experiment)
    } else if has_extension(&["json"]) || path.exists() {
        Ok(Source::Saved)
    } else {
        let cause = format!("{:?} is neither a URL nor a file", mask_url(variant));
        Err(Invalid::new(cause, "begin a URL with http:// or https://"))
    }
}
