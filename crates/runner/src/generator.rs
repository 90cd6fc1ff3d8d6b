//! The load generator of one run: this process, or workers. This is the only file that starts the engine.

use std::net::SocketAddr;

use plimsoll_engine::{Coordinator, DoneHook, LocalRun, Observer, Options, RunInfo};
use plimsoll_fleet::{Controller, DistributedRun};
use plimsoll_model::plan::Plan;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::Measurement;
use plimsoll_model::{Invalid, secrets};

use crate::context::Context;

pub(crate) enum LoadGenerator {
    Local(Box<LocalRun>),
    Workers(Box<DistributedRun>),
}

impl LoadGenerator {
    /// Sends nothing. The requirements are checked before any worker is launched.
    pub fn new(
        context: &Context,
        plan: &Plan,
        engine: &Options,
        workload: plimsoll_workloads::Options,
        controller: Option<&Controller>,
        requirements: &[Requirement],
    ) -> Result<Self, Invalid> {
        secrets::register_plan(plan);
        let engine = &Options { interrupt: context.interrupt.clone(), ..engine.clone() };
        let options =
            &plimsoll_workloads::Options { spare_stdout: context.files.stdout_is_taken(), ..workload };
        let workload = plimsoll_workloads::compile(plan, options)?;
        let check = |info: RunInfo| requirements.iter().try_for_each(|each| check(each, plan, info));
        let generator = match controller {
            None => {
                let run = LocalRun::new(plan, workload, engine, None)?;
                check(run.info())?;
                Self::Local(Box::new(run))
            }
            Some(controller) => {
                let coordinator = Coordinator::new(plan, workload, engine)?;
                check(coordinator.info())?;
                Self::Workers(Box::new(controller.prepare(coordinator, plan, engine, options)?))
            }
        };
        if let Some(warning) = generator.info().warning() {
            context.note_once(warning);
        }
        if matches!(&generator, Self::Workers(run) if run.targets_remote_loopback()) {
            context.note_once("the target is a loopback address, so each worker sends to its own machine");
        }
        Ok(generator)
    }

    fn info(&self) -> RunInfo<'_> {
        match self {
            Self::Local(run) => run.info(),
            Self::Workers(run) => run.info(),
        }
    }

    /// Where the load will go.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        match self {
            Self::Local(run) => run.info().addresses(),
            Self::Workers(run) => run.addresses(),
        }
    }

    /// Whether time passes before the first request: for logins, or for the workers' common start.
    pub fn starts_late(&self) -> bool {
        self.info().logs_in_first() || matches!(self, Self::Workers(_))
    }

    pub fn done_hook(&self) -> Option<DoneHook> {
        self.info().done_hook()
    }

    pub fn run(self, observer: &mut dyn Observer) -> Measurement {
        match self {
            Self::Local(run) => run.run(observer),
            Self::Workers(run) => run.run(observer),
        }
    }
}

/// Refuses a requirement that this run cannot judge.
fn check(requirement: &Requirement, plan: &Plan, info: RunInfo) -> Result<(), Invalid> {
    let refuse = |cause: String, remedy: String| Err(Invalid::new(cause, remedy).at(requirement));
    if requirement.needs_a_crash_test() && plan.crash().is_none() {
        return refuse("only a crash test measures this".into(), "run a plan that has `crash`".into());
    }
    let Some((name, Err(known))) = requirement.part.as_ref().map(|name| (name, info.check_part(name))) else {
        return Ok(());
    };
    let remedy = if known.is_empty() {
        "only a plan has steps".into()
    } else {
        plimsoll_formats::nearest(name, &known)
    };
    refuse(format!("no step, group or scenario is named {name:?}"), remedy)
}
