//! Compares URLs, or the variants of an experiment, by measuring them.

use std::ffi::OsString;
use std::path::Path;

use plimsoll_files::Files;
use plimsoll_formats::experiment::{self, Commands, Measure};
use plimsoll_model::{Invalid, secrets, show};
use plimsoll_runner::Context;
use plimsoll_runner::study::{Comparison, Environment, Variant, unique_names};

use crate::args::{self, CompareArgs, Test, VariantArgs};
use crate::outcome::Outcome;
use crate::output::Outputs;
use crate::signals;

pub(super) fn of_urls(files: &Files, args: &CompareArgs) -> Result<Comparison, Invalid> {
    let tests = args
        .variants
        .iter()
        .map(|target| args.each.traffic.test(files, target))
        .collect::<Result<Vec<_>, _>>()?;
    let titles: Vec<_> = tests.iter().map(|test| secrets::mask(&test.plan.title()).into_owned()).collect();
    let mut comparison = Comparison::default();
    comparison.gates.clone_from(&args.each.settings.requirements);
    for (name, test) in unique_names(&titles).into_iter().zip(tests) {
        add(files, &mut comparison, name, test, &args.each, None, Commands::default())?;
    }
    Ok(comparison)
}

pub(super) fn of_experiment(
    files: &Files,
    args: &CompareArgs,
    typed: &[OsString],
) -> Result<Comparison, Invalid> {
    let (name, path) = (&args.variants[0], Path::new(&args.variants[0]));
    if typed.iter().any(|word| word.as_encoded_bytes().ends_with(b"@-")) {
        return Err(Invalid::new("each variant would read standard input again", "name a file").at("--body"));
    }
    let bytes = files.read("experiment", path, experiment::MAX_BYTES as u64)?;
    let experiment = experiment::read(name, &bytes, &secrets::from_environment)?;
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut comparison = Comparison::default();
    comparison.environment = Environment::of(&experiment, folder.to_owned());
    comparison.title = experiment.title;
    comparison.repeats = experiment.repeats.unwrap_or(comparison.repeats);
    for required in &experiment.require {
        comparison
            .gates
            .push(required.value.parse().map_err(|invalid: Invalid| invalid.at(&required.place))?);
    }
    comparison.gates.extend_from_slice(&args.each.settings.requirements);
    for variant in experiment.variants {
        let own = args::variant_args(&variant, folder, typed)?;
        let target = &variant.target;
        let file = folder.join(&target.value).to_string_lossy().into_owned();
        let is_plan = !target.value.contains("://") && args::is_file(&file);
        let test = own
            .traffic
            .test(files, if is_plan { &file } else { &target.value })
            .map_err(|invalid| invalid.at(&target.place))?;
        let measure = variant.measure.filter(|_| !args.each.trials.gives_load());
        let place = format!("{name}, variant {}", variant.name);
        add(files, &mut comparison, variant.name, test, &own, measure, variant.commands)
            .map_err(|invalid| invalid.at(place))?;
    }
    Ok(comparison)
}

fn add(
    files: &Files,
    comparison: &mut Comparison,
    name: String,
    test: Test,
    args: &VariantArgs,
    measure: Option<Measure>,
    commands: Commands,
) -> Result<(), Invalid> {
    let requirements = comparison.require(&name, test.requirements);
    let (method, shape) = args.method(measure, &test.plan, &requirements)?;
    let settings = args.settings.settings_with_only(files, requirements);
    comparison.add(Variant {
        name,
        plan: test.plan,
        settings,
        commands,
        method,
        shape,
        warmup: args.trials.warmup,
    })
}

pub(super) fn run(
    context: &Context,
    mut comparison: Comparison,
    args: &CompareArgs,
    outputs: &Outputs,
) -> Result<Outcome, Invalid> {
    comparison.environment.cooldown = args.cooldown.unwrap_or(comparison.environment.cooldown);
    comparison.repeats = args.repeats.unwrap_or(comparison.repeats);
    let rounds = show::counted(comparison.repeats.into(), "interleaved round");
    let heading = format!("Comparing {} variants in {rounds}\n\n", comparison.variant_count());
    let workers = args.fleet.controller(context)?;
    signals::catch(context);
    let study = comparison.prepare(context, workers, &args.study.options())?;
    outputs.print(&heading);
    let completed = study.run(&mut outputs.live_study());
    let saved = outputs.deliver(&completed.result);
    let passed = completed.result.passed() && saved;
    Ok(Outcome::of_study(completed.close(saved), passed))
}
