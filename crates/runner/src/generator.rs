//! The load generator of one run: this process, or workers. This is the only file that starts the engine.

use std::net::SocketAddr;

use plimsoll_engine::{Divided, DoneHook, Observer, Options, Outline, Prepared};
use plimsoll_fleet::{Controller, DistributedRun};
use plimsoll_model::plan::Plan;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::Measurement;
use plimsoll_model::{Invalid, secrets};

use crate::context::Context;

pub(crate) enum LoadGenerator {
    Local(Box<Prepared>),
    Workers(Box<DistributedRun>),
}

impl LoadGenerator {
    /// Sends nothing. The requirements are checked before any worker is launched.
    pub fn new(
        context: &Context,
        plan: &Plan,
        options: Options,
        controller: Option<&Controller>,
        requirements: &[Requirement],
    ) -> Result<Self, Invalid> {
        secrets::keep_plan(plan);
        let options = Options {
            interrupt: context.interrupt.clone(),
            spare_stdout: context.files.stdout_is_taken(),
            ..options
        };
        let check = |outline: Outline| requirements.iter().try_for_each(|each| check(each, plan, outline));
        let generator = match controller {
            None => {
                let prepared = Prepared::new(plan, &options)?;
                check(prepared.outline())?;
                Self::Local(Box::new(prepared))
            }
            Some(controller) => {
                let divided = Divided::new(plan, &options)?;
                check(divided.outline())?;
                Self::Workers(Box::new(controller.prepare(divided, plan, &options)?))
            }
        };
        if generator.outline().ignores_delay() {
            context.note_once("the script's delay() is not called, since a rate sets the pace");
        }
        if matches!(&generator, Self::Workers(run) if run.goes_to_far_loopback()) {
            context.note_once("the target is a loopback address, so each worker sends to its own machine");
        }
        Ok(generator)
    }

    fn outline(&self) -> Outline<'_> {
        match self {
            Self::Local(prepared) => prepared.outline(),
            Self::Workers(run) => run.outline(),
        }
    }

    /// Where the load will go.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        match self {
            Self::Local(prepared) => prepared.outline().addresses(),
            Self::Workers(run) => run.addresses(),
        }
    }

    /// Whether time passes before the first request: for logins, or for the workers' common start.
    pub fn starts_late(&self) -> bool {
        self.outline().logs_in_first() || matches!(self, Self::Workers(_))
    }

    pub fn done_hook(&self) -> Option<DoneHook> {
        self.outline().epilogue()
    }

    pub fn run(self, observer: &mut dyn Observer) -> Measurement {
        match self {
            Self::Local(prepared) => prepared.run(observer),
            Self::Workers(run) => run.run(observer),
        }
    }
}

/// Refuses a requirement that this run cannot judge.
fn check(requirement: &Requirement, plan: &Plan, outline: Outline) -> Result<(), Invalid> {
    let refuse = |cause: String, remedy: String| Err(Invalid::new(cause, remedy).at(requirement));
    if requirement.needs_a_crash_test() && plan.crash().is_none() {
        return refuse("only a crash test measures this".into(), "run a plan that has `crash`".into());
    }
    let Some((name, Err(known))) = requirement.part.as_ref().map(|name| (name, outline.check_part(name)))
    else {
        return Ok(());
    };
    let remedy = if known.is_empty() {
        "only a plan has steps".into()
    } else {
        plimsoll_formats::nearest(name, &known)
    };
    refuse(format!("no step, group or scenario is named {name:?}"), remedy)
}
