//! A workload as the whole run sees it.

use std::net::SocketAddr;

use plimsoll_metrics::Store;
use plimsoll_model::Invalid;
use plimsoll_model::result::Measurement;

use crate::config::Config;
use crate::observer::LoginProgress;
use crate::report::LoggedIn;
use crate::shard::Shard;
use crate::thread::{LoadThread, LoginThread};
use crate::workload::{DoneHook, Profile};

/// Holds what the threads of a run share, and makes each thread's [`Workload`](crate::Workload).
///
/// The run holds it as a trait object. Only [`Self::run_thread`] knows the workload's type, so the event loop is
/// compiled for each workload, and no call on the request path is dynamic.
#[allow(unused_variables)]
pub trait WorkloadFactory: Sync {
    fn profile(&self) -> Profile;

    /// Gets ready for the threads of the `shard`. The controller of a distributed run has a shard with none.
    fn prepare(&mut self, config: &Config, shard: &Shard) -> Result<(), Invalid> {
        Ok(())
    }

    /// Makes the thread's workload, and gives it to [`LoadThread::run`].
    fn run_thread<'p>(&'p self, thread: LoadThread<'p>);

    /// Whether any process of the run has users who log in before the load.
    fn logs_in_first(&self, config: &Config) -> bool {
        false
    }

    /// Logs this process's users in, for as long as `go_on` says so.
    fn log_in<'p>(
        &'p self,
        thread: LoginThread<'p>,
        go_on: &mut dyn FnMut(LoginProgress) -> bool,
    ) -> Option<LoggedIn> {
        None
    }

    /// A user in another process has stopped the run.
    fn stop(&self) {}

    /// Takes from `metrics` those that have fields of their own in the result, and fills these in.
    fn summarize(&self, metrics: &mut Store, run: &mut Measurement) {}

    /// Whether a requirement may name this step, group or scenario; if not, the names that it may.
    fn check_part(&self, name: &str) -> Result<(), Vec<&str>> {
        Err(Vec::new())
    }

    /// The addresses that it has chosen in place of its hosts' own.
    fn addresses(&self) -> Vec<SocketAddr> {
        Vec::new()
    }

    /// What the user should know before the run, such as that a part of a script has no effect.
    fn warning(&self, config: &Config) -> Option<&'static str> {
        None
    }

    fn done_hook(&self) -> Option<DoneHook> {
        None
    }

    /// On a worker, after the run: what the controller's [`DoneHook`] needs to know of the threads here.
    fn export_state(&self) -> Vec<u8> {
        Vec::new()
    }

    fn import_state(&self, state: &[u8]) {}
}
