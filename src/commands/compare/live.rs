//! Compares URLs, or the variants of an experiment, by measuring them.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use plimsoll_formats::experiment::{self, Commands, Measure};
use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::CompareResult;
use plimsoll_model::{Invalid, secrets, show};
use plimsoll_study::compare::{self, Contender, Gate, Method};

use crate::args::{self, CompareArgs, OverloadArgs, SearchArgs, Test, VariantArgs};
use crate::output::Outputs;
use crate::study::{Journal, Runner, Subject, Surroundings};

/// An even number, so that each order of two variants comes up equally often.
const DEFAULT_REPEATS: u32 = 6;
const DEFAULT_WARMUP: Duration = Duration::from_secs(1);
/// Short, because the repeats do what longer trials do in a single search.
const SEARCH_TRIAL_SECONDS: f64 = 1.0;

/// A comparison that is ready to run.
#[derive(Default)]
pub(super) struct Lineup {
    title: Option<String>,
    subjects: Vec<Subject>,
    contenders: Vec<Contender>,
    surroundings: Surroundings,
    repeats: Option<u32>,
    gates: Vec<Gate>,
}

pub(super) fn of_urls(args: &CompareArgs) -> Result<Lineup, Invalid> {
    let tests =
        args.variants.iter().map(|target| args.each.traffic.test(target)).collect::<Result<Vec<_>, _>>()?;
    let names =
        super::numbered(tests.iter().map(|test| secrets::mask(&test.plan.title()).into_owned()).collect());
    let mut lineup = Lineup { gates: args.each.settings.requirements.clone(), ..Lineup::default() };
    for (name, test) in names.into_iter().zip(tests) {
        lineup.add(name, test, &args.each, None, Commands::default())?;
    }
    Ok(lineup)
}

pub(super) fn of_experiment(args: &CompareArgs, typed: &[OsString]) -> Result<Lineup, Invalid> {
    let (name, path) = (&args.variants[0], Path::new(&args.variants[0]));
    if typed.iter().any(|word| word.as_encoded_bytes().ends_with(b"@-")) {
        return Err(Invalid::new("each variant would read standard input again", "name a file").at("--body"));
    }
    let bytes = args::read_file("experiment", path, experiment::LARGEST as u64)?;
    let experiment = experiment::read(name, &bytes, &secrets::from_environment)?;
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let usual = Surroundings::default();
    let mut lineup = Lineup {
        title: experiment.title,
        repeats: experiment.repeats,
        surroundings: Surroundings {
            folder: folder.to_owned(),
            services: experiment.services,
            start_timeout: experiment.start_timeout.unwrap_or(usual.start_timeout),
            cooldown: experiment.cooldown.unwrap_or(usual.cooldown),
        },
        ..Lineup::default()
    };
    for required in &experiment.require {
        lineup.gates.push(required.value.parse().map_err(|invalid: Invalid| invalid.at(&required.place))?);
    }
    lineup.gates.extend_from_slice(&args.each.settings.requirements);
    for variant in experiment.variants {
        let own = args::variant_args(&variant, folder, typed)?;
        let target = &variant.target;
        let file = folder.join(&target.value).to_string_lossy().into_owned();
        let is_plan = !target.value.contains("://") && args::is_file(&file);
        let test = own
            .traffic
            .test(if is_plan { &file } else { &target.value })
            .map_err(|invalid| invalid.at(&target.place))?;
        let measure = variant.measure.filter(|_| !args.each.trials.gives_load());
        let place = format!("{name}, variant {}", variant.name);
        lineup
            .add(variant.name, test, &own, measure, variant.commands)
            .map_err(|invalid| invalid.at(place))?;
    }
    Ok(lineup)
}

impl Lineup {
    fn add(
        &mut self,
        name: String,
        Test { plan, requirements: planned, .. }: Test,
        args: &VariantArgs,
        measure: Option<Measure>,
        commands: Commands,
    ) -> Result<(), Invalid> {
        let measure = measure.unwrap_or(args.trials.implied_measure());
        if measure != Measure::Capacity && args.search != SearchArgs::default() {
            let cause = "--max-rate, --peak-to-mean and --pages-per-visit belong to a capacity search";
            return Err(Invalid::new(cause, "leave them out, or give no load"));
        }
        if measure != Measure::Sweep && args.overload != OverloadArgs::default() {
            return Err(
                Invalid::new("it follows a sweep", "give a list of users or rates, or auto").at("--overload")
            );
        }
        self.gates.extend(planned.into_iter().map(|requirement| Gate::for_variant(&name, requirement)));
        let requirements: Vec<Requirement> =
            self.gates.iter().filter_map(|gate| gate.binding(&name)).cloned().collect();
        let (method, mut shape, unbounded) = match measure {
            Measure::Capacity => {
                let (search, shape) =
                    args.trials.capacity(&args.search, &requirements, SEARCH_TRIAL_SECONDS)?;
                (Method::Capacity(search), shape, true)
            }
            Measure::Sweep => {
                let (sweep, shape) = args.trials.sweep(&args.overload, &requirements, 1)?;
                (Method::Sweep(sweep.clone()), shape, sweep.is_unbounded())
            }
            Measure::Load => {
                let (load, seconds, shape) = args.trials.steady(plan.think_time())?;
                (Method::Load { load, seconds }, shape, false)
            }
        };
        // Here a warm-up comes before each turn, and not before each trial.
        shape.warmup = Duration::ZERO;
        let turn_warmup =
            args.trials.warmup.unwrap_or(if shape.timed { DEFAULT_WARMUP } else { Duration::ZERO });
        self.contenders.push(Contender {
            name: name.clone(),
            parameters: commands.shown_parameters(),
            method,
        });
        let settings = args.settings.settings_with(requirements);
        let subject = Subject { name, plan, shape, settings, commands, turn_warmup, unbounded };
        if subject.commands.start.is_some()
            && subject.commands.ready.is_none()
            && subject.local_port().is_none()
        {
            let cause = "the target's port cannot be seen from here, so there is no telling when it is ready";
            return Err(Invalid::new(cause, "add a ready command"));
        }
        self.subjects.push(subject);
        Ok(())
    }

    pub fn run(
        mut self,
        args: &CompareArgs,
        outputs: &Outputs,
    ) -> Result<(CompareResult, Option<Journal>), Invalid> {
        self.surroundings.cooldown = args.cooldown.unwrap_or(self.surroundings.cooldown);
        let controller = args.fleet.controller()?;
        self.subjects.iter_mut().for_each(|subject| subject.settings.controller = controller.clone());
        let repeats = args.repeats.or(self.repeats).unwrap_or(DEFAULT_REPEATS);
        let method = (&self.contenders, repeats);
        let mut runner =
            Runner::new(&self.subjects, &self.surroundings, &method, Some(&args.study), outputs)?;
        let rounds = show::counted(repeats.into(), "interleaved round");
        outputs.console.print(&format!("Comparing {} variants in {rounds}\n\n", self.subjects.len()));
        let mut result = compare::interleave(&mut runner, &self.contenders, repeats, &self.gates);
        result.fleet = runner.fleet(&mut result.verdict);
        let journal = runner.finish();
        Ok((CompareResult { title: self.title, ..result }, journal))
    }
}
