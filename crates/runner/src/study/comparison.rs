//! Collects the variants of a comparison.

use std::time::Duration;

use plimsoll_fleet::Controller;
use plimsoll_formats::experiment::Commands;
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::requirement::Requirement;
use plimsoll_study::compare::{Gate, Method, VariantSpec};

use super::environment::Environment;
use super::prepared::{Rounds, Study, StudyOptions};
use super::subject::{Shape, Subject};
use crate::context::Context;
use crate::settings::Settings;

/// An even number, so that each order of two variants occurs equally often.
const DEFAULT_REPEATS: u32 = 6;
const DEFAULT_WARMUP: Duration = Duration::from_secs(1);

pub struct Comparison {
    pub title: Option<String>,
    pub environment: Environment,
    pub repeats: u32,
    pub gates: Vec<Gate>,
    subjects: Vec<Subject>,
    variants: Vec<VariantSpec>,
}

pub struct Variant {
    pub name: String,
    pub plan: Plan,
    pub settings: Settings,
    pub commands: Commands,
    pub method: Method,
    pub shape: Shape,
    /// Before each turn, if the user gave one.
    pub warmup: Option<Duration>,
}

impl Default for Comparison {
    fn default() -> Self {
        let (title, environment, gates, subjects, variants) = Default::default();
        Self { title, environment, repeats: DEFAULT_REPEATS, gates, subjects, variants }
    }
}

impl Comparison {
    pub fn variant_count(&self) -> usize {
        self.subjects.len()
    }

    /// Adds the requirements in a variant's own plan, and returns all that the variant must meet.
    pub fn require(&mut self, variant: &str, own: Vec<Requirement>) -> Vec<Requirement> {
        self.gates.extend(own.into_iter().map(|requirement| Gate::for_variant(variant, requirement)));
        self.gates.iter().filter_map(|gate| gate.binding(variant)).cloned().collect()
    }

    /// The first variant is the baseline.
    pub fn add(&mut self, variant: Variant) -> Result<(), Invalid> {
        let Variant { name, plan, settings, commands, method, shape, warmup } = variant;
        let unbounded = match &method {
            Method::Capacity(_) => true,
            Method::Sweep(sweep) => sweep.is_unbounded(),
            Method::Load { .. } => false,
        };
        // In a comparison the warm-up comes before each turn, and not before each trial.
        let turn_warmup = warmup.unwrap_or(if shape.timed { DEFAULT_WARMUP } else { Duration::ZERO });
        let shape = Shape { warmup: Duration::ZERO, ..shape };
        let subject = Subject { name, plan, shape, settings, commands, turn_warmup, unbounded };
        let Subject { name, commands, .. } = &subject;
        if commands.start.is_some() && commands.ready.is_none() && subject.local_port().is_none() {
            let cause = "the target's port cannot be seen from this machine, so plimsoll cannot tell when it is ready";
            return Err(Invalid::new(cause, "add a ready command"));
        }
        self.variants.push(VariantSpec {
            name: name.clone(),
            parameters: commands.shown_parameters(),
            method,
        });
        self.subjects.push(subject);
        Ok(())
    }

    /// All variants share the `workers`.
    pub fn prepare<'a>(
        self,
        context: &'a Context,
        workers: Option<Controller>,
        options: &StudyOptions,
    ) -> Result<Study<'a, Rounds>, Invalid> {
        let Self { title, environment, repeats, gates, mut subjects, variants } = self;
        subjects.iter_mut().for_each(|subject| subject.settings.controller = workers.clone());
        Study::prepare(context, subjects, environment, Rounds { title, variants, repeats, gates }, options)
    }
}

/// Numbers the names that repeat. Comparing a variant with itself is a fair test of the noise.
pub fn unique_names(names: &[String]) -> Vec<String> {
    let unique = |(index, name): (usize, &String)| {
        let earlier = names[..index].iter().filter(|other| *other == name).count();
        if earlier == 0 { name.clone() } else { format!("{name} ({})", earlier + 1) }
    };
    names.iter().enumerate().map(unique).collect()
}
