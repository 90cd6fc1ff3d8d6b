//! Sends the load of each trial, and prepares the servers for it.

use std::time::Duration;

use plimsoll_engine::Tee;
use plimsoll_formats::experiment::Commands;
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Cooldown, EndedBy, Level, Measurement, Purpose, RunResult};
use plimsoll_study::cooldown::IdleBaselines;
use plimsoll_study::{StopReason, TrialSpec};
use plimsoll_watch::{Generator, Monitor, WatchTarget};

use super::cooldown;
use super::drain::Drain;
use super::environment::{Environment, RunningServers};
use super::subject::Subject;
use super::users::Users;
use crate::context::Context;
use crate::deadline::Deadline;
use crate::measure::PreparedLoad;
use crate::progress::{Event, Progress};

/// Dropping it stops every server that it started.
pub(super) struct TrialRunner<'a> {
    context: &'a Context,
    deadline: Deadline<'a>,
    progress: &'a mut dyn Progress,
    subjects: &'a [Subject],
    /// The index of the subject that is being tested.
    current: usize,
    /// For each subject whose plan logs in.
    users: Vec<Option<Users>>,
    /// Kept from trial to trial, so that it knows the backends before the load starts.
    monitor: Option<Monitor>,
    servers: RunningServers<'a>,
    drain: Drain,
}

impl<'a> TrialRunner<'a> {
    pub fn new(
        context: &'a Context,
        subjects: &'a [Subject],
        environment: &'a Environment,
        deadline: Deadline<'a>,
        progress: &'a mut dyn Progress,
    ) -> Self {
        Self {
            context,
            deadline,
            progress,
            subjects,
            current: 0,
            users: subjects.iter().map(|subject| subject.plan.logs_in_first().then(Users::default)).collect(),
            monitor: None,
            servers: RunningServers::new(environment, deadline),
            drain: Drain::new(),
        }
    }

    pub fn select(&mut self, subject: usize) {
        self.current = subject;
    }

    pub fn subject(&self) -> &'a Subject {
        &self.subjects[self.current]
    }

    pub fn report(&mut self, event: Event) {
        self.progress.event(event);
    }

    pub fn report_estimate(&mut self, sent: f64, left: f64) {
        self.report(Event::Estimate { sent, left, limit: self.deadline.left() });
    }

    pub fn has_started_server(&self) -> bool {
        self.servers.variant().is_some()
    }

    /// Starts the subject's server, and the services if they are not running yet.
    pub fn start_server(&mut self) -> Result<(), StopReason> {
        let subject = self.subject();
        subject.settings.fleet().loss().map_or(Ok(()), |loss| Err(StopReason::failed(loss)))?;
        self.servers
            .start_services(|name| show_status(self.progress, subject, &format!("starting {name}")))?;
        self.wait_for_drain()?;
        self.status("starting");
        self.servers.start_variant(subject)?;
        // Any variant's commands may have restarted the server, or emptied its database.
        if self.subjects.iter().any(|subject| subject.commands != Commands::default()) {
            self.log_out();
        }
        Ok(())
    }

    /// Drops the sessions of the subject's users.
    pub fn log_out(&mut self) {
        self.users().into_iter().for_each(Users::log_out);
    }

    /// Where to find what the server's commands printed. Empty if they printed nothing.
    pub fn server_output(&self) -> String {
        self.servers.variant().map(|server| server.output()).unwrap_or_default()
    }

    pub fn stop_server(&mut self) {
        self.status("stopping");
        self.servers.stop_variant();
        self.monitor = None;
        if self.subject().commands.start.is_some() {
            // Its queue was stopped with it.
            self.drain.skip();
        }
    }

    /// Waits, for at most `timeout`, until the machines are as idle as `baselines` says they can be.
    pub fn cool_down(
        &mut self,
        baselines: &mut IdleBaselines,
        timeout: Duration,
    ) -> Result<Option<Cooldown>, StopReason> {
        if timeout.is_zero() {
            return Ok(None);
        }
        let subject = self.subject();
        let (_, mut monitor) = self.prepare(&subject.plan)?;
        if subject.settings.watch.targets.contains(&WatchTarget::Nothing) {
            // The server is not watched, but this machine still can be.
            let local = Monitor::new(&plimsoll_watch::Options::default(), &[], Generator::Own);
            monitor = local.map_err(|invalid| StopReason::failed(invalid.to_string()))?;
        }
        let sample = || self.deadline.check().map(|()| monitor.sample_idle(cooldown::SAMPLE_TIME));
        let waiting = |reason: &str| show_status(self.progress, subject, &format!("cooling down; {reason}"));
        cooldown::wait(baselines, timeout, sample, waiting).map(Some)
    }

    pub fn warm_up(&mut self, load: Level) -> Result<(), StopReason> {
        let subject = self.subject();
        if !subject.turn_warmup.is_zero() {
            self.status("warming up");
            self.send(&subject.plan_at(load, subject.turn_warmup))?;
        }
        Ok(())
    }

    /// Runs the trial, and repeats it until its result does not depend on how its users logged in.
    pub fn run(&mut self, spec: &TrialSpec) -> Result<RunResult, StopReason> {
        if spec.purpose == Purpose::Recover {
            self.drain.shorten_to_planned_end();
        }
        // An overload and its recovery must follow each other directly.
        let may_repeat = !matches!(spec.purpose, Purpose::Overload | Purpose::Recover);
        let plan = self.subject().plan_for(spec);
        loop {
            self.wait_for_drain()?;
            self.status(&format!("{} {}", spec.purpose, spec.load));
            let result = self.send(&plan)?;
            let users = self.users().filter(|_| may_repeat);
            match users.and_then(|users| users.review(&plan, &result.measurement)) {
                Some(reason) => self.report(Event::TrialRepeated { load: spec.load, reason }),
                None => return Ok(result),
            }
        }
    }

    fn users(&mut self) -> Option<&mut Users> {
        self.users[self.current].as_mut()
    }

    fn status(&mut self, text: &str) {
        let subject = self.subject();
        show_status(self.progress, subject, text);
    }

    fn wait_for_drain(&mut self) -> Result<(), StopReason> {
        if self.drain.is_long() {
            self.status("waiting for the server to drain");
        }
        self.drain.wait(self.deadline)
    }

    fn prepare(&mut self, plan: &Plan) -> Result<(PreparedLoad<'a>, Monitor), StopReason> {
        // Check first: "the server died" is a better error than "its process was not found".
        self.servers.check()?;
        let (settings, deadline) = (&self.subject().settings, self.deadline);
        let to_stop =
            |invalid: Invalid| deadline.check().err().unwrap_or(StopReason::failed(invalid.to_string()));
        let sessions = self.users().map(|users| users.sessions());
        let load = PreparedLoad::new(self.context, plan, settings, |options| options.sessions = sessions)
            .map_err(to_stop)?;
        let monitor = match self.monitor.take() {
            // An overload may restart a container. If it cannot be reached again, the rest is still watched.
            Some(monitor) if monitor.has_lost_a_machine() => {
                load.new_monitor(&settings.watch).unwrap_or(monitor)
            }
            Some(monitor) => monitor,
            None => load.new_monitor(&settings.watch).map_err(to_stop)?,
        };
        Ok((load.into_trial(), monitor))
    }

    fn send(&mut self, plan: &Plan) -> Result<RunResult, StopReason> {
        // A trial that is cut short says nothing, so one that cannot end in time is not started.
        let duration = plan.load.duration.unwrap_or_default();
        self.deadline.allow(plan.load.warmup + duration)?;
        let fitted = self.users().map(|users| users.fit(plan));
        let plan = fitted.as_ref().unwrap_or(plan);
        let (load, monitor) = self.prepare(plan)?;
        self.drain.trial_starts(duration);
        self.report(Event::RunStarted(plan));
        let observer = &mut Tee(&mut Tee(self.progress, &mut self.drain), &mut self.deadline);
        let mut finished = load.send(self.monitor.insert(monitor), observer).judge();
        finished.call_done_hook().unwrap_or_else(|error| self.context.listener.error(&error));
        let result = finished.result;
        self.report(Event::RunEnded(&result));
        self.drain.trial_ended(&result.measurement);
        self.check_ending(&result.measurement)?;
        self.servers.check()?;
        Ok(result)
    }

    /// Fails if the trial ended in a way that makes further trials useless.
    fn check_ending(&self, run: &Measurement) -> Result<(), StopReason> {
        let cause = match run.ended_by {
            _ if run.interrupted => return Err(StopReason::Interrupted),
            EndedBy::Data => "every row of a unique data file has been used; give it more rows",
            EndedBy::Rule => {
                self.deadline.check()?;
                "a rule of the plan or the script stopped a trial; remove the rule"
            }
            EndedBy::Fault => run.generator.fault.as_deref().unwrap_or_default(),
            _ => return Ok(()),
        };
        Err(StopReason::failed(cause.to_owned()))
    }
}

fn show_status(progress: &mut dyn Progress, subject: &Subject, text: &str) {
    let text = if subject.name.is_empty() { text.to_owned() } else { format!("{}: {text}", subject.name) };
    tracing::debug!("{text}");
    progress.event(Event::Status(&text));
}
