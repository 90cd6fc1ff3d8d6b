//! What all variants of an experiment share, and the servers that are running in it.

use std::path::PathBuf;
use std::time::Duration;

use plimsoll_formats::experiment::{Commands, Experiment};
use plimsoll_model::result::Failure;
use plimsoll_study::StopReason;

use super::subject::Subject;
use crate::deadline::Deadline;
use crate::servers::{Launcher, Server};

#[derive(Debug, Clone)]
pub struct Environment {
    /// Where commands run.
    pub folder: PathBuf,
    /// Servers that run for the whole experiment, such as a database.
    pub services: Vec<(String, Commands)>,
    pub start_timeout: Duration,
    /// The longest wait before a turn for the machine to be idle.
    pub cooldown: Duration,
}

impl Default for Environment {
    fn default() -> Self {
        let (start_timeout, cooldown) = (Duration::from_secs(60), Duration::from_secs(10));
        Self { folder: ".".into(), services: Vec::new(), start_timeout, cooldown }
    }
}

impl Environment {
    pub fn of(experiment: &Experiment, folder: PathBuf) -> Self {
        let default = Self::default();
        Self {
            folder,
            services: experiment.services.clone(),
            start_timeout: experiment.start_timeout.unwrap_or(default.start_timeout),
            cooldown: experiment.cooldown.unwrap_or(default.cooldown),
        }
    }
}

/// Dropping it stops the variant's server, and then the services.
pub(super) struct RunningServers<'a> {
    launcher: Launcher<'a>,
    variant: Option<Server<'a>>,
    /// In the order of stopping.
    services: Vec<(&'a str, Server<'a>)>,
    not_started: &'a [(String, Commands)],
}

impl<'a> RunningServers<'a> {
    pub fn new(environment: &'a Environment, deadline: Deadline<'a>) -> Self {
        let Environment { folder, services, start_timeout, .. } = environment;
        let launcher = Launcher { folder, start_timeout: *start_timeout, deadline };
        Self { launcher, variant: None, services: Vec::new(), not_started: services }
    }

    /// Starts those that are not running yet. `starting` is told the name of each.
    pub fn start_services(&mut self, mut starting: impl FnMut(&str)) -> Result<(), StopReason> {
        while let [(name, commands), rest @ ..] = self.not_started {
            starting(name);
            let service =
                Server::start(self.launcher, commands, None).map_err(|stop| of_service(name, stop))?;
            self.services.insert(0, (name, service));
            self.not_started = rest;
        }
        Ok(())
    }

    pub fn start_variant(&mut self, subject: &Subject) -> Result<(), StopReason> {
        self.variant = Some(Server::start(self.launcher, &subject.commands, subject.local_port())?);
        Ok(())
    }

    pub fn variant(&self) -> Option<&Server<'a>> {
        self.variant.as_ref()
    }

    pub fn stop_variant(&mut self) {
        self.variant = None;
    }

    /// Fails if any of them has died.
    pub fn check(&mut self) -> Result<(), StopReason> {
        self.variant.as_mut().map_or(Ok(()), Server::check)?;
        self.services
            .iter_mut()
            .try_for_each(|(name, service)| service.check().map_err(|stop| of_service(name, stop)))
    }
}

fn of_service(name: &str, stop: StopReason) -> StopReason {
    match stop {
        StopReason::Failed(failure) => {
            StopReason::Failed(Failure { cause: format!("the service {name}: {}", failure.cause), ..failure })
        }
        StopReason::Interrupted | StopReason::OutOfTime => stop,
    }
}
