//! A thread as a [`WorkloadFactory`](crate::WorkloadFactory) is given it: it has all that it needs but a workload.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Sender};

use crate::clock::{Clock, Nanos};
use crate::config::Config;
use crate::driver::{Driver, PollDriver, Poller, Unstarted};
use crate::event_loop::{Assignment, EventLoop};
use crate::executor::Executor;
use crate::pool::SocketBudget;
use crate::report::LoggedIn;
use crate::shard::Shard;
use crate::workload::Workload;

/// The moments at which all the threads of a process move together.
#[derive(Default)]
pub(crate) struct Signals {
    /// `None` if the run was cancelled.
    pub start: OnceLock<Option<Clock>>,
    pub stop: AtomicBool,
    pub disconnect: OnceLock<()>,
}

/// A thread that sends load.
pub struct LoadThread<'p> {
    /// Its place among the threads of this process.
    pub index: usize,
    pub(crate) assignment: Assignment<'p>,
    pub(crate) driver: Unstarted,
    pub(crate) signals: &'p Signals,
    /// It is dropped when the thread is ready to start.
    pub(crate) ready: Sender<()>,
}

impl<'p> LoadThread<'p> {
    pub fn config(&self) -> &'p Config {
        self.assignment.config
    }

    /// Waits for the start, and returns when the run is over.
    pub fn run(self, workload: impl Workload<'p>) {
        fn run<'p>(mut event_loop: EventLoop<'p, impl Driver<'p>, impl Workload<'p>>, signals: &Signals) {
            event_loop.run(&signals.stop);
            signals.disconnect.wait();
        }
        let Self { assignment, driver, signals, ready, .. } = self;
        drop(ready);
        let Some(clock) = *signals.start.wait() else { return };
        match driver {
            #[cfg(target_os = "linux")]
            Unstarted::Uring(ring) => {
                if let Ok(driver) = crate::driver::UringDriver::new(*ring, clock) {
                    run(EventLoop::new(driver, workload, assignment), signals);
                }
            }
            Unstarted::Poll(poller) => {
                run(EventLoop::new(PollDriver::new(poller, clock), workload, assignment), signals);
            }
            #[cfg(feature = "simulation")]
            Unstarted::Simulated(network) => {
                network.drive(|driver| run(EventLoop::new(driver, workload, assignment), signals));
            }
        }
    }
}

/// The one thread of a process on which users log in before the load, so that one pacer sees every login.
pub struct LoginThread<'p> {
    pub config: &'p Config,
    pub shard: &'p Shard,
    pub(crate) socket_budget: SocketBudget,
    pub(crate) driver: LoginDriver,
}

impl<'p> LoginThread<'p> {
    /// Runs the workload's users, who belong to no load. After each turn of the loop, `control` names those who are to
    /// start, or ends the logins. A user runs until it [exits](crate::Next::Exit).
    pub fn run<W: Workload<'p>>(
        self,
        workload: W,
        control: impl FnMut(&mut W, Nanos) -> ControlFlow<(), Vec<u32>>,
    ) -> LoggedIn {
        // An error that lasts is met again by the load, and is reported then.
        let (executor, reports) = (Executor::without_loads(self.config), mpsc::channel().0);
        let assignment = Assignment::new(self.config, 0, executor, self.socket_budget, reports);
        match self.driver {
            LoginDriver::Poll(poller) => {
                EventLoop::new(PollDriver::new(poller, Clock::start()), workload, assignment)
                    .run_logins(control)
            }
            #[cfg(feature = "simulation")]
            LoginDriver::Simulated(network) => {
                network.drive(|driver| EventLoop::new(driver, workload, assignment).run_logins(control))
            }
        }
    }

    /// How many users it has sockets for.
    pub fn max_users(&self) -> u64 {
        self.socket_budget.sockets / self.config.connections_per_slot
    }
}

pub(crate) enum LoginDriver {
    Poll(Poller),
    #[cfg(feature = "simulation")]
    Simulated(crate::driver::simulated::SharedNetwork),
}
