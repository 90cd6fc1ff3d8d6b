//! Runs the trials that a study orders.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use plimsoll_engine::Both;
use plimsoll_formats::experiment::Commands;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{
    Cooldown, EndedBy, Failure, Fleet, Purpose, RunResult, TrialRecord, VariantRun, Verdict,
};
use plimsoll_model::{Invalid, show};
use plimsoll_report::text;
use plimsoll_study::compare::{Bench, Turn};
use plimsoll_study::cooldown::Norms;
use plimsoll_study::{Halt, Order, Trial, drain_seconds};
use plimsoll_watch::{Generator, Monitor, WatchTarget};

use super::journal::{self, Journal, Slot};
use super::users::Users;
use super::{Subject, cooldown, guard};
use crate::args::StudyArgs;
use crate::console;
use crate::deadline::Deadline;
use crate::live::Live;
use crate::measure;
use crate::output::Outputs;
use crate::servers::{Server, Site};

/// The least pause between trials, for connections to close and logs to be written.
const PAUSE: Duration = Duration::from_millis(100);

/// What an experiment says of all its variants.
#[derive(Debug, Clone)]
pub struct Surroundings {
    /// Where commands run.
    pub folder: PathBuf,
    pub services: Vec<(String, Commands)>,
    pub start_timeout: Duration,
    /// The longest wait before a turn for the machine to be idle.
    pub cooldown: Duration,
}

impl Default for Surroundings {
    fn default() -> Self {
        let (start_timeout, cooldown) = (Duration::from_secs(60), Duration::from_secs(10));
        Self { folder: ".".into(), services: Vec::new(), start_timeout, cooldown }
    }
}

/// Dropping it stops every server that it started.
pub struct Runner<'a> {
    subjects: &'a [Subject],
    surroundings: &'a Surroundings,
    /// For each subject, if its plan logs in.
    users: Vec<Option<Users>>,
    deadline: Deadline,
    journal: Option<Journal>,
    progress: Live,
    /// None outside a comparison.
    turn: Option<Turn>,
    /// The server of this turn. It is started by the first trial that the journal cannot answer.
    server: Option<Server<'a>>,
    /// It watches one server from trial to trial.
    lookout: Option<Monitor>,
    /// In the order of stopping.
    services: Vec<(&'a str, Server<'a>)>,
    /// When the server is taken to have finished the requests of the last trial.
    drained_at: Instant,
    /// When the last trial's time was up. One that is refused every connection ends before that.
    due_to_end: Instant,
    norms: Norms,
    /// The wait that began this turn.
    cooled: Option<Cooldown>,
    replayed: bool,
}

impl<'a> Runner<'a> {
    /// Checks all that can be checked before any load. `method` is all else that decides the study's trials, and
    /// without `args` nothing is saved.
    pub fn new(
        subjects: &'a [Subject],
        surroundings: &'a Surroundings,
        method: &dyn std::fmt::Debug,
        args: Option<&StudyArgs>,
        outputs: &Outputs,
    ) -> Result<Self, Invalid> {
        outputs.spare_inputs()?;
        let mut addresses = Vec::new();
        for subject in subjects {
            // What watches a server cannot be checked until the server runs.
            let checked = if subject.commands.start.is_some() || !surroundings.services.is_empty() {
                measure::Sender::new(&subject.plan, &subject.settings).map(|sender| sender.addresses())
            } else {
                measure::prepare(&subject.plan, &subject.settings).map(|ready| ready.addresses())
            };
            let found =
                checked.map_err(
                    |invalid| if subject.name.is_empty() { invalid } else { invalid.at(&subject.name) },
                )?;
            addresses.extend(found.into_iter().filter(|_| subject.unbounded).map(|address| address.ip()));
        }
        if !args.is_some_and(|args| args.yes) {
            guard::confirm(
                subjects.iter().filter(|subject| subject.unbounded).map(|subject| &subject.plan),
                &addresses,
            )?;
        }
        let described: Vec<_> =
            subjects.iter().map(|s| (&s.name, &s.plan, s.shape, &s.commands, s.turn_warmup)).collect();
        // The same commands mean something else in another folder.
        let has_commands = subjects.iter().any(|subject| subject.commands != Commands::default());
        let folder = has_commands.then(|| surroundings.folder.canonicalize().ok());
        let study = (described, &surroundings.services, folder, method);
        let journal = args.map(|args| journal::open_for(args, &study));
        Ok(Self {
            subjects,
            surroundings,
            users: subjects.iter().map(|subject| subject.plan.logs_in_first().then(Users::default)).collect(),
            deadline: Deadline::after(args.and_then(|args| args.max_time)),
            journal: journal.transpose()?.flatten(),
            progress: Live::of_study(outputs),
            turn: None,
            server: None,
            lookout: None,
            services: Vec::new(),
            drained_at: Instant::now(),
            due_to_end: Instant::now(),
            norms: Norms::default(),
            cooled: None,
            replayed: false,
        })
    }

    /// The workers over all trials. The study's `verdict` is told of any that was lost.
    pub fn fleet(&self, verdict: &mut Verdict) -> Fleet {
        let fleet = self.subject().settings.fleet();
        plimsoll_study::heed_fleet(verdict, &fleet);
        fleet
    }

    /// Stops the servers. The journal is to be closed once the result has been saved.
    #[must_use]
    pub fn finish(mut self) -> Option<Journal> {
        self.server = None;
        self.services.clear();
        self.progress.close();
        self.journal.take()
    }

    fn slot(&self) -> Slot {
        self.turn.map_or((0, 0), |turn| (turn.variant, turn.round))
    }

    fn subject(&self) -> &'a Subject {
        &self.subjects[self.slot().0]
    }

    fn users(&mut self) -> Option<&mut Users> {
        let (subject, _) = self.slot();
        self.users[subject].as_mut()
    }

    fn announce(&mut self, doing: &str) {
        let name = &self.subject().name;
        self.progress.doing(&if name.is_empty() { doing.to_owned() } else { format!("{name}: {doing}") });
    }

    /// Starts what the turn needs, and warms it.
    fn open_turn(&mut self, turn: Turn) -> Result<(), Halt> {
        self.subject().settings.fleet().loss().map_or(Ok(()), |loss| Err(Halt::failed(loss)))?;
        let Surroundings { folder, services, start_timeout, .. } = self.surroundings;
        let site = Site { folder, start_timeout: *start_timeout, deadline: self.deadline };
        for (name, commands) in &services[self.services.len()..] {
            self.announce(&format!("starting {name}"));
            let service = Server::start(site, commands, None).map_err(|halt| of_service(name, halt))?;
            self.services.insert(0, (name, service));
        }
        self.drain()?;
        self.announce("starting");
        let subject = self.subject();
        self.server = Some(Server::start(site, &subject.commands, subject.local_port())?);
        // Any variant's commands may have restarted the server, or emptied its database.
        if self.subjects.iter().any(|subject| subject.commands != Commands::default()) {
            self.users().into_iter().for_each(Users::log_out);
        }
        // After the start, which is work too.
        let cooled = self.cool_down()?;
        // A turn that is resumed keeps the doubt of its first part.
        self.cooled = self.cooled.take().filter(|first| first.unrest.is_some()).or(cooled);
        if !subject.turn_warmup.is_zero() {
            self.announce("warming up");
            self.send(&subject.plan_at(turn.warm_at, subject.turn_warmup))?;
        }
        Ok(())
    }

    fn cool_down(&mut self) -> Result<Option<Cooldown>, Halt> {
        let (subject, longest) = (self.subject(), self.surroundings.cooldown);
        if longest.is_zero() {
            return Ok(None);
        }
        let mut lookout = self.prepare(&subject.plan)?.into_lookout();
        if subject.settings.watch.wanted.contains(&WatchTarget::Nothing) {
            // The server is not to be watched, but this machine can still be waited for.
            let alone = Monitor::new(&plimsoll_watch::Options::default(), &[], Generator::Own);
            lookout = alone.map_err(|invalid| Halt::failed(invalid.to_string()))?;
        }
        let look = || self.deadline.check().map(|()| lookout.rest(cooldown::LOOK));
        let waiting =
            |unrest: &str| self.progress.doing(&format!("{}: cooling down; {unrest}", subject.name));
        cooldown::wait(&mut self.norms, longest, look, waiting).map(Some)
    }

    fn drain(&mut self) -> Result<(), Halt> {
        if self.drained_at > Instant::now() + 2 * PAUSE {
            self.announce("waiting for the server to drain");
        }
        loop {
            self.deadline.check()?;
            match self.drained_at.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(Duration::from_millis(20))),
                None => return Ok(()),
            }
        }
    }

    fn prepare(&mut self, plan: &Plan) -> Result<measure::Ready<'a>, Halt> {
        // A server that has died explains more than its process being missing does.
        self.check_servers()?;
        let sessions = self.users().map(|users| users.sessions());
        measure::prepare_trial(plan, &self.subject().settings, self.lookout.take(), sessions)
            .map_err(|invalid| self.deadline.check().err().unwrap_or(Halt::failed(invalid.to_string())))
    }

    /// Runs the order until its result does not depend on how its users logged in.
    fn try_out(&mut self, order: &Order) -> Result<RunResult, Halt> {
        let plan = self.subject().plan_for(order);
        let name = format!("{} {}", order.purpose, order.load);
        loop {
            self.drain()?;
            self.announce(&name);
            let result = self.send(&plan)?;
            // An overload and its recovery are one course of events.
            let may_repeat = !matches!(order.purpose, Purpose::Overload | Purpose::Recover);
            match self
                .users()
                .filter(|_| may_repeat)
                .and_then(|users| users.review(&plan, &result.measurement))
            {
                Some(why) => self.progress.line(&format!("at {}, {why}", order.load)),
                None => return Ok(result),
            }
        }
    }

    fn send(&mut self, plan: &Plan) -> Result<RunResult, Halt> {
        // A trial that was cut short would say nothing, so one that cannot end in time is not begun.
        self.deadline.allow(plan.load.warmup + plan.load.duration.unwrap_or_default())?;
        let fitted = self.users().map(|users| users.fit(plan));
        let plan = fitted.as_ref().unwrap_or(plan);
        let ready = self.prepare(plan)?;
        self.due_to_end = Instant::now() + plan.load.duration.unwrap_or_default();
        self.progress.begin(&plan.into());
        let (result, lookout) = ready.measure_and_keep(&mut Both(&mut self.progress, &mut self.deadline));
        self.progress.ended(&result);
        self.lookout = Some(lookout);
        self.drained_at =
            Instant::now() + PAUSE.max(Duration::from_secs_f64(drain_seconds(&result.measurement)));
        if result.measurement.interrupted {
            return Err(Halt::Interrupted);
        }
        match result.measurement.ended_by {
            EndedBy::Data => {
                return Err(Halt::failed(
                    "every row of a unique data file has been used; give it more rows".to_owned(),
                ));
            }
            EndedBy::Rule => {
                self.deadline.check()?;
                return Err(Halt::failed(
                    "a rule of the plan or the script stopped a trial; take the rule out".to_owned(),
                ));
            }
            EndedBy::Fault => {
                return Err(Halt::failed(result.measurement.generator.fault.unwrap_or_default()));
            }
            _ => {}
        }
        self.check_servers()?;
        Ok(result)
    }

    fn check_servers(&mut self) -> Result<(), Halt> {
        self.server.as_mut().map_or(Ok(()), Server::check)?;
        for (name, service) in &mut self.services {
            service.check().map_err(|halt| of_service(name, halt))?;
        }
        Ok(())
    }
}

fn of_service(name: &str, halt: Halt) -> Halt {
    match halt {
        Halt::Failed(failure) => {
            Halt::Failed(Failure { cause: format!("the service {name}: {}", failure.cause), ..failure })
        }
        Halt::Interrupted | Halt::OutOfTime => halt,
    }
}

impl Trial for Runner<'_> {
    fn run(&mut self, order: &Order) -> Result<RunResult, Halt> {
        let slot = self.slot();
        let saved = self.journal.as_mut().and_then(|journal| journal.replay(slot, order));
        self.replayed = saved.is_some();
        if let Some((result, cooldown)) = saved {
            self.cooled = cooldown;
            return Ok(result);
        }
        let left = order.seconds_after + self.turn.map_or(0.0, |turn| turn.seconds_after);
        self.progress.end_within(self.deadline.left());
        self.progress.advance(0.0, order.seconds + left);
        if let Some(turn) = self.turn.filter(|_| self.server.is_none()) {
            self.open_turn(turn)?;
        }
        if order.purpose == Purpose::Recover {
            self.drained_at = self.due_to_end;
        }
        let result = self.try_out(order)?;
        self.progress.advance(order.seconds, left);
        let record = |journal: &mut Journal| journal.record(slot, order, &result, &self.cooled);
        if let Some(Err(error)) = self.journal.as_mut().map(record) {
            console::note(&format!("trials can no longer be saved for --resume: {error}"));
        }
        Ok(result)
    }

    fn judged(&mut self, record: &TrialRecord) {
        if self.turn.is_none() {
            self.progress.line(&format!(
                "{}{}",
                text::trial(record),
                if self.replayed { " (saved)" } else { "" }
            ));
        }
    }
}

impl Bench for Runner<'_> {
    fn begin(&mut self, turn: &Turn) {
        self.turn = Some(*turn);
    }

    fn end(&mut self, outcome: Result<&mut VariantRun, &mut Failure>) {
        let width = self.subjects.iter().map(|subject| subject.name.chars().count()).max().unwrap_or(0);
        let (subject, round) = (self.subject(), self.slot().1 + 1);
        let cooled = self.cooled.take();
        let words = match outcome {
            Ok(run) => {
                run.cooldown = cooled;
                let saved = if self.replayed { " (saved)" } else { "" };
                format!("{:>9}/s{saved}", show::number(run.per_second))
            }
            Err(failure) => {
                if let Some(server) = self.server.as_ref().filter(|_| failure.output.is_empty()) {
                    failure.output = server.output();
                }
                format!("failed: {}", failure.cause)
            }
        };
        self.announce("stopping");
        (self.server, self.lookout) = (None, None);
        if subject.commands.start.is_some() {
            // Its queue went with it.
            self.drained_at = Instant::now();
        }
        self.progress.advance(0.0, self.turn.map_or(0.0, |turn| turn.seconds_after));
        self.progress.line(&format!("round {round}  {:<width$}  {words}", subject.name));
    }
}
