//! `plimsoll import`: another tool's plan as one of ours. It sends nothing.

use std::io::Write as _;

use plimsoll_formats::plan::{self, Overrides};
use plimsoll_import::Weight;
use plimsoll_model::Invalid;

use super::Outcome;
use crate::args::{self, ImportArgs, Source};
use crate::console;

pub fn import(args: &ImportArgs) -> Result<Outcome, Invalid> {
    let source = Source::read(&args.source)?;
    let kind = source.kind.ok_or_else(|| {
        let remedy = "give a Taurus plan, a .jmx, a .har, a list of URLs or a curl command";
        let cause = if plan::is_plan(&source.bytes) {
            "this is a plimsoll plan already"
        } else {
            "this is no plan that is known"
        };
        Invalid::new(cause, remedy).at(&source.name)
    })?;
    let properties = args::pairs("-J", &args.properties)?;
    let overrides = Overrides {
        variables: args::pairs("--var", &args.variables)?,
        hosts: args.hosts.clone(),
        ..Overrides::default()
    };
    let translation = args::with_context(source.folder(), &overrides, |context| {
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
            .all(|remark| matches!(remark.weight, Weight::Warning | Weight::Unsupported))
            && let Err(invalid) =
                plan::read_translated(&source.name, &translation.plan, &translation.places, context)
        {
            console::warning(&format!("the plan will not run as it is: {invalid}"));
        }
        Ok::<_, Invalid>(translation)
    })?;
    let mut stdout = std::io::stdout();
    match stdout.write_all(translation.plan.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            console::error(&Invalid::new(
                format!("the plan cannot be written ({error})"),
                "send it somewhere else",
            ));
            Ok(Outcome::Failed)
        }
        _ => Ok(Outcome::Passed),
    }
}
