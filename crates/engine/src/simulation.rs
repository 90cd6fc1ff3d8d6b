//! Whole runs in virtual time, against a scripted server. It is for tests of the engine and of workloads.

use std::sync::mpsc;

use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Generator, Measurement, Setup};

use crate::clock::Clock;
use crate::collector::Collector;
use crate::config::{Config, Options};
use crate::driver::Unstarted;
use crate::driver::simulated::SharedNetwork;
pub use crate::driver::simulated::{Action, Actions, Arrival, Network};
use crate::event_loop::Assignment;
use crate::executor::Executor;
use crate::factory::WorkloadFactory;
use crate::pool::SocketBudget;
use crate::report::Report;
use crate::shard::Shard;
use crate::thread::{LoadThread, LoginDriver, LoginThread, Signals};

/// Makes the logins, and then runs the `threads` one after another, each on its own clock and with so many `sockets`.
pub fn run(
    plan: &Plan,
    workload: &mut dyn WorkloadFactory,
    (threads, sockets): (u32, u64),
    network: &mut Network,
) -> Result<Measurement, Invalid> {
    let (config, shard) =
        (&Config::new(plan, workload.profile(), &Options::default())?, &Shard::whole(threads));
    workload.prepare(config, shard)?;
    let (shared, (reports, inbox)) = (SharedNetwork::from(std::mem::take(network)), mpsc::channel());
    let socket_budget = SocketBudget { sockets, descriptor_limit: Some(64) };

    let thread = LoginThread { config, shard, socket_budget, driver: LoginDriver::Simulated(shared.clone()) };
    let logged_in = workload.log_in(thread, &mut |_| true).map(|it| Report::LoggedIn(Box::new(it)));

    let signals =
        &Signals { start: Some(Clock::start()).into(), disconnect: ().into(), ..Signals::default() };
    for thread in 0..threads {
        let (index, executor) = (thread as usize, Executor::new(config, thread, threads));
        let assignment = Assignment::new(config, index, executor, socket_budget, reports.clone());
        let (driver, ready) = (Unstarted::Simulated(shared.clone()), mpsc::channel().0);
        workload.run_thread(LoadThread { index, assignment, driver, signals, ready });
    }
    *network = shared.take();

    let generator = Generator { threads, ..Generator::default() };
    let blank = Measurement { setup: Setup::from(plan), generator, ..Measurement::default() };
    let mut collector = Collector::new(blank, config.warmup_ends(), Vec::new());
    logged_in.into_iter().chain(inbox.try_iter()).for_each(|report| collector.take(report, &|_| (), &mut ()));
    Ok(collector.finish(&|_| (), &mut (), |metrics, run| workload.summarize(metrics, run)))
}
