//! From a plan to a judged result. Every command that sends load does it through here.

use std::sync::Once;

use plimsoll_engine::{Epilogue, Observer, Options, Prepared};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{ErrorKind, Measurement, Requests, RunResult, Second};
use plimsoll_model::sample::Sample;
use plimsoll_watch::{Generator, Lookout, Shift};

use crate::{console, output};

/// What holds for all of a command's runs.
#[derive(Debug, Clone)]
pub struct Settings {
    pub engine: Options,
    pub watch: plimsoll_watch::Options,
    pub requirements: Vec<Requirement>,
}

/// A run that can no longer be refused, and has sent nothing yet.
pub struct Ready<'a> {
    engine: Prepared,
    lookout: Lookout,
    epilogue: Option<Epilogue>,
    warms_up: bool,
    settings: &'a Settings,
}

pub fn prepare<'a>(plan: &Plan, settings: &'a Settings) -> Result<Ready<'a>, Invalid> {
    prepare_with(plan, settings, None)
}

/// `kept` is the lookout of an earlier run against the same server. It knows the back ends before the load begins.
pub fn prepare_with<'a>(
    plan: &Plan,
    settings: &'a Settings,
    kept: Option<Lookout>,
) -> Result<Ready<'a>, Invalid> {
    let engine =
        Prepared::new(plan, &Options { spare_stdout: output::stdout_is_taken(), ..settings.engine.clone() })?;
    if engine.ignores_delay() {
        static TOLD: Once = Once::new();
        TOLD.call_once(|| console::note("the script's delay() is not called, since a rate sets the pace"));
    }
    for requirement in &settings.requirements {
        if requirement.needs_a_crash_test() && plan.crash().is_none() {
            let invalid = Invalid::new("only a crash test measures this", "run a plan that has `crash`");
            return Err(invalid.at(requirement));
        }
        if let Some((name, Err(known))) =
            requirement.part.as_ref().map(|name| (name, engine.check_part(name)))
        {
            let remedy = if known.is_empty() {
                "only a plan has steps".to_owned()
            } else {
                plimsoll_formats::nearest(name, &known)
            };
            return Err(
                Invalid::new(format!("no step, group or scenario is named {name:?}"), remedy).at(requirement)
            );
        }
    }
    let lookout =
        kept.map_or_else(|| Lookout::new(&settings.watch, &engine.addresses(), Generator::Own), Ok)?;
    Ok(Ready {
        epilogue: engine.epilogue(),
        engine,
        lookout,
        warms_up: !plan.load.warmup.is_zero(),
        settings,
    })
}

/// Calls a Lua script's `done`, and returns whether that went well. An error that it made under load is told first.
pub fn end_script(epilogue: Option<Epilogue>, run: &Measurement) -> bool {
    if let Some(fault) = run.generator.script_fault() {
        console::error(&Invalid::new(fault, "correct the script"));
    }
    epilogue.is_none_or(|epilogue| epilogue.run(run).inspect_err(console::error).is_ok())
}

impl Ready<'_> {
    /// For a caller that has something to print before a Lua script's `done` does.
    pub fn take_epilogue(&mut self) -> Option<Epilogue> {
        self.epilogue.take()
    }

    pub fn into_lookout(self) -> Lookout {
        self.lookout
    }

    pub fn measure(self, observer: &mut dyn Observer) -> RunResult {
        self.measure_and_keep(observer).0
    }

    pub fn measure_and_keep(mut self, observer: &mut dyn Observer) -> (RunResult, Lookout) {
        let shift = self.lookout.begin();
        let mut measurement =
            self.engine.run(&mut Watched { shift: &shift, warms_up: self.warms_up, observer });
        shift.complete(&mut measurement);
        end_script(self.epilogue.take(), &measurement);
        (judge(measurement, &self.settings.requirements), self.lookout)
    }
}

pub fn judge(measurement: Measurement, requirements: &[Requirement]) -> RunResult {
    let verdict = plimsoll_study::diagnose_for(&measurement, requirements);
    let judgements = plimsoll_study::judge(requirements, &measurement, &verdict);
    RunResult::new(measurement, judgements, verdict)
}

/// Keeps the watching to the measured time, and passes all news on.
struct Watched<'a> {
    shift: &'a Shift<'a>,
    warms_up: bool,
    observer: &'a mut dyn Observer,
}

impl Observer for Watched<'_> {
    fn measuring(&mut self) {
        if self.warms_up {
            self.shift.restart();
        }
        self.observer.measuring();
    }

    fn second(&mut self, second: &Second, so_far: &Requests) {
        self.observer.second(second, so_far);
    }

    fn wants_so_far(&self) -> bool {
        self.observer.wants_so_far()
    }

    fn so_far(&mut self, run: Measurement) {
        self.observer.so_far(Measurement { stack: self.shift.so_far(), ..run });
    }

    fn first_error(&mut self, kind: ErrorKind, words: &str) {
        self.observer.first_error(kind, words);
    }

    fn samples(&mut self, samples: Vec<Sample>) {
        self.observer.samples(samples);
    }

    fn has_had_enough(&self) -> bool {
        self.observer.has_had_enough()
    }

    fn load_ended(&mut self) {
        self.shift.end();
        self.observer.load_ended();
    }
}
