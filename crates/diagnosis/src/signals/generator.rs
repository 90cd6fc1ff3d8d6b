//! The load generator's CPU. plimsoll measures its own threads; another tool is watched like any other process.

use plimsoll_model::result::{Host, Measurement, ServerSide, Stack};

use super::cpu::{MIN_SECONDS, ServerCpu, Thread};
use super::load;
use super::peak::Peak;

pub const PLIMSOLL: &str = "plimsoll";

#[derive(Debug)]
pub struct GeneratorCpu<'a> {
    /// Its name in a sentence.
    pub name: &'static str,
    /// The watched machine that it ran on.
    pub host: Option<&'a Host>,
    pub busiest: Option<Thread>,
    /// The largest share of the time that one of its threads waited for a core. Only plimsoll measures this exactly.
    pub max_runnable: Option<f64>,
    /// Set if its CPU limited the load.
    pub saturated: Option<Saturated<'a>>,
}

/// A load generator that has run out of CPU.
#[derive(Debug, Clone, Copy)]
pub struct Saturated<'a> {
    /// The busiest worker, or else the load generator's name.
    pub name: &'a str,
    pub thread: Thread,
    pub seconds_per_request: Option<f64>,
    pub cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// plimsoll's thread mostly waited for a core.
    Starved,
    /// plimsoll has fewer threads than these cores.
    TooFewThreads { cores: u32 },
    /// plimsoll has a thread on each core.
    TooFewCores,
    /// One thread of another tool was always busy.
    ToolThread,
    /// Another tool's threads together filled its cores, as when it has a thread for each user.
    ToolCores,
}

impl<'a> GeneratorCpu<'a> {
    pub fn of_measurement(run: &'a Measurement, peak: &Peak, server: &ServerCpu) -> Self {
        let generator = &run.generator;
        let busiest = generator.busiest_thread_cpu.map(|cpu| Thread {
            running: (cpu * peak.generator_ratio).min(1.0),
            runnable: generator.waited_for_cpu.unwrap_or(0.0),
        });
        // A run of a few milliseconds is mostly start-up.
        let is_start_up = generator.cpu_seconds.is_some_and(|seconds| seconds < 0.05);
        // A busy thread works in larger batches as the load rises, so it is no limit while it keeps to its schedule.
        let keeps_up = load::is_open(run) && load::lag(run).is_none() && load::unsent_share(run) < 0.01;
        let sent_nothing = run.requests.sent == 0 && run.requests.unsent == 0;
        let limiting = busiest
            .filter(|thread| is_saturated(*thread, server) && !is_start_up && !keeps_up && !sent_nothing);
        let saturated = limiting.map(|thread| {
            let (name, threads, cores) = match run.fleet.worker_with_max(|worker| worker.busiest_thread_cpu) {
                Some(worker) => (worker.name.as_str(), worker.threads, worker.cores),
                None => (PLIMSOLL, generator.threads, generator.cores),
            };
            let cause = if is_starved(thread, server) {
                Cause::Starved
            } else if threads < cores {
                Cause::TooFewThreads { cores }
            } else {
                Cause::TooFewCores
            };
            let seconds_per_request = generator.cpu_seconds.map(|all| all / run.requests.sent.max(1) as f64);
            Saturated { name, thread, seconds_per_request, cause }
        });
        let host = run.stack.as_ref().and_then(Stack::generator_host).filter(|_| run.fleet.sends_from_here());
        Self { name: PLIMSOLL, host, busiest, max_runnable: generator.waited_for_cpu, saturated }
    }

    pub fn of_tool(side: ServerSide<'a>, peak: &Peak, server: &ServerCpu) -> Self {
        let (name, host) = ("the load generator", side.stack.and_then(Stack::generator_host));
        let all_threads = host.and_then(usage_of_all_threads);
        let busiest = host.filter(|host| host.seconds >= MIN_SECONDS).and_then(|host| {
            let running = all_threads.or(host.cpu.generator_busiest_thread)? * peak.generator_ratio;
            // A tool's threads wait for each other now and then, so only a wait of half the time counts.
            let runnable = host.cpu.generator_waited.filter(|waited| *waited >= 0.5).unwrap_or(0.0);
            Some(Thread { running: running.min(1.0), runnable })
        });
        let cause = if all_threads.is_some() { Cause::ToolCores } else { Cause::ToolThread };
        let limiting = busiest.filter(|thread| is_saturated(*thread, server));
        let saturated = limiting.map(|thread| Saturated { name, thread, seconds_per_request: None, cause });
        Self { name, host, busiest, max_runnable: None, saturated }
    }

    /// Whether it could have sent more. If not, any queue may be its own.
    pub fn has_headroom(&self) -> bool {
        self.busiest.is_none_or(|thread| thread.demand() < 0.8)
    }
}

/// Under a CPU quota, or beside a busy process, a thread is saturated at a small part of a core.
fn is_starved(thread: Thread, server: &ServerCpu) -> bool {
    thread.runnable >= 0.5 && thread.demand() >= 0.8 && server.saturated.is_none()
}

fn is_saturated(thread: Thread, server: &ServerCpu) -> bool {
    let is_busy = is_starved(thread, server) || (thread.demand() >= 0.9 && thread.running >= 0.3);
    // A thread that sleeps more than the server does, or only waits for the server's core, is not the limit.
    let server_is_busier = server.saturated_utilization() >= 0.97 && thread.running < 0.95;
    is_busy && !server_is_busier
}

/// The utilization of another tool's cores, if that is clearly higher than that of any one of its threads.
fn usage_of_all_threads(host: &Host) -> Option<f64> {
    let allowed = Some(host.cpu.generator_allowed_cores.len() as f64).filter(|count| *count > 0.0)?;
    let utilization = host.cpu.generator_cores? / allowed;
    (utilization > host.cpu.generator_busiest_thread.unwrap_or(0.0) + 0.02).then_some(utilization)
}
