//! `plimsoll import`: another tool's plan as one of ours. It sends nothing.

use plimsoll_formats::plan::{self, Overrides};
use plimsoll_import::Severity;
use plimsoll_model::Invalid;
use plimsoll_runner::Context;

use crate::args::{self, ImportArgs, Source};
use crate::console;
use crate::outcome::Outcome;

pub fn import(Context { files, .. }: &Context, args: &ImportArgs) -> Result<Outcome, Invalid> {
    let source = Source::read(files, &args.source)?;
    let kind = source.kind.ok_or_else(|| {
        let remedy = "give a Taurus plan, a .jmx, a .har, a list of URLs or a curl command";
        let cause = if plan::is_plan(&source.bytes) {
            "this is already a plimsoll plan"
        } else {
            "this file's format is not recognised"
        };
        Invalid::new(cause, remedy).at(&source.name)
    })?;
    let properties = args::pairs("-J", &args.properties)?;
    let overrides = Overrides {
        variables: args::pairs("--var", &args.variables)?,
        hosts: args.hosts.clone(),
        ..Overrides::default()
    };
    let translation = args::with_context(files, source.folder(), &overrides, |context| {
        let translation = plimsoll_import::translate(
            kind,
            &source.name,
            &source.bytes,
            args::sources(context, &properties),
        )?;
        translation.remarks.iter().for_each(|remark| console::warning(&remark.to_string()));
        if translation
            .remarks
            .iter()
            .all(|remark| matches!(remark.severity, Severity::Warning | Severity::Unsupported))
            && let Err(invalid) =
                plan::read_translated(&source.name, &translation.plan, &translation.places, context)
        {
            console::warning(&format!("the plan will not run as it is: {invalid}"));
        }
        Ok::<_, Invalid>(translation)
    })?;
    let written = console::write_raw(translation.plan.as_bytes()).inspect_err(|error| {
        console::error(&Invalid::new(
            format!("the plan cannot be written ({error})"),
            "redirect it somewhere else",
        ));
    });
    Ok(Outcome::of(written.is_ok(), false))
}
