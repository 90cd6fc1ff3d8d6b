//! The interleaved race. A shared machine's speed drifts from second to second, so contenders take turns in short
//! slices, and the drift affects all of them equally.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::contender::Contender;
use crate::host::Host;
use crate::nginx::Nginx;
use crate::process::Process;
use crate::rows::{Reuse, Row, Schedule, Score, Traffic, Workload};
use crate::server::{self, Server};
use crate::totals::CountingServer;

const WARM_UP: Duration = Duration::from_millis(150);

/// What one contender did.
pub struct RaceResult<'a> {
    pub contender: &'a Contender,
    /// One for each cycle.
    pub slices: Vec<Slice>,
    pub peak_mebibytes: f64,
    /// Over all its slices, including their unmeasured starts.
    pub sleeps_per_request: f64,
}

#[derive(Clone, Copy)]
pub struct Slice {
    pub seconds: f64,
    pub requests: u64,
    pub connections_opened: u64,
    pub generator_cpu_seconds: f64,
    pub server_cpu_seconds: f64,
}

impl RaceResult<'_> {
    fn total(&self, of: fn(&Slice) -> f64) -> f64 {
        self.slices.iter().map(of).sum()
    }

    fn requests(&self) -> f64 {
        self.total(|slice| slice.requests as f64)
    }

    fn seconds(&self) -> f64 {
        self.total(|slice| slice.seconds)
    }

    pub fn per_second(&self) -> f64 {
        self.requests() / self.seconds()
    }

    pub fn score(&self, score: Score) -> f64 {
        self.requests() / self.total(time_for(score))
    }

    /// A linearised score for each slice: the overall score plus the slice's residual. Their mean is the overall
    /// score, unlike the mean of the slices' own ratios when their times differ.
    pub fn scores(&self, score: Score) -> Vec<f64> {
        let (time, whole) = (time_for(score), self.score(score));
        let mean_time = self.total(time) / self.slices.len() as f64;
        let of = |slice: &Slice| whole + (slice.requests as f64 - whole * time(slice)) / mean_time;
        self.slices.iter().map(of).collect()
    }

    /// The share of its core that the generator used.
    pub fn busy(&self) -> f64 {
        self.total(|slice| slice.generator_cpu_seconds) / self.seconds()
    }

    pub fn server_busy(&self) -> f64 {
        self.total(|slice| slice.server_cpu_seconds) / self.seconds()
    }

    /// Rejects results that came from a different load than the row's.
    fn check(&self, workload: Workload) -> Result<()> {
        let name = &self.contender.name;
        ensure!(self.requests() > 0.0, "{name} sent nothing");
        let opened = self.total(|slice| slice.connections_opened as f64);
        ensure!(
            workload.reuse == Reuse::Never || opened == 0.0,
            "{name} replaced {opened} kept-alive connections"
        );
        Ok(())
    }
}

/// The time that a score divides requests by.
fn time_for(score: Score) -> fn(&Slice) -> f64 {
    match score {
        Score::PerSecond => |slice| slice.seconds,
        Score::PerCpuSecond => |slice| slice.generator_cpu_seconds,
    }
}

pub fn run<'a>(
    host: &Host,
    row: &Row,
    contenders: &[&'a Contender],
    schedule: Schedule,
) -> Result<Vec<RaceResult<'a>>> {
    host.require_descriptors(server::slots(row.workload))?;
    let mut entries = Vec::new();
    for contender in contenders {
        entries.push(Entry::warmed_up(host, row, contender)?);
    }
    let mut order: Vec<usize> = (0..entries.len()).collect();
    for _ in 0..schedule.cycles {
        fastrand::shuffle(&mut order);
        for &index in &order {
            entries[index].run_slice(schedule)?;
        }
    }
    entries.into_iter().map(|entry| entry.finish(row.workload)).collect()
}

/// A generator and its own server. The generator is stopped between slices.
struct Entry<'a> {
    contender: &'a Contender,
    generator: Process,
    server: Box<dyn CountingServer>,
    slices: Vec<Slice>,
    /// The generator's sleeps and the server's requests before the first slice.
    at_start: (u64, u64),
}

impl<'a> Entry<'a> {
    fn warmed_up(host: &Host, row: &Row, contender: &'a Contender) -> Result<Self> {
        let mut server: Box<dyn CountingServer> = match row.workload.traffic {
            Traffic::Plain | Traffic::Lua => Box::new(Server::start(host, row.workload, server::counting)?),
            _ => Box::new(Nginx::start(host, row.workload)?),
        };
        let mut generator = contender.start(row, server.address())?;
        let connections = u64::from(row.workload.connections);
        generator.run_until(|| {
            let totals = server.totals()?;
            Ok(totals.accepted >= connections && totals.requests >= 2 * connections)
        })?;
        sleep(WARM_UP);
        generator.pause()?;
        let at_start = (generator.sleeps()?, server.totals()?.requests);
        Ok(Self { contender, generator, server, slices: Vec::new(), at_start })
    }

    fn run_slice(&mut self, schedule: Schedule) -> Result<()> {
        if !schedule.settle.is_zero() {
            self.generator.resume()?;
            sleep(schedule.settle);
        }
        // The server is asked first, because it may take a while to answer.
        let (before, began, generator_cpu) = (self.server.totals()?, Instant::now(), self.generator.cpu()?);
        if schedule.settle.is_zero() {
            self.generator.resume()?;
        }
        sleep(schedule.slice - schedule.settle);
        let after = self.server.totals()?;
        self.slices.push(Slice {
            seconds: began.elapsed().as_secs_f64(),
            requests: after.requests - before.requests,
            connections_opened: after.accepted - before.accepted,
            generator_cpu_seconds: (self.generator.cpu()? - generator_cpu).as_secs_f64(),
            server_cpu_seconds: (after.cpu - before.cpu).as_secs_f64(),
        });
        self.generator.pause()?;
        sleep(schedule.rest);
        Ok(())
    }

    fn finish(mut self, workload: Workload) -> Result<RaceResult<'a>> {
        let peak_mebibytes = self.generator.peak_mebibytes()?;
        let sleeps = self.generator.sleeps()?.saturating_sub(self.at_start.0);
        let sleeps_per_request = sleeps as f64 / (self.server.totals()?.requests - self.at_start.1) as f64;
        // While the generator is still stopped: killing it cuts requests short, which nginx would log as rejected.
        self.server.verify().with_context(|| self.contender.name.clone())?;
        let result =
            RaceResult { contender: self.contender, slices: self.slices, peak_mebibytes, sleeps_per_request };
        result.check(workload)?;
        Ok(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contender::Tool;

    #[test]
    fn a_slice_with_hardly_any_cpu_does_not_inflate_the_score() {
        let contender = Contender { name: "ab".into(), program: "ab".into(), tool: Tool::Ab };
        let slices = [(100, 0.999), (100, 0.001)].map(|(requests, generator_cpu_seconds)| Slice {
            seconds: 2.0,
            requests,
            connections_opened: 0,
            generator_cpu_seconds,
            server_cpu_seconds: 0.0,
        });
        let result = RaceResult {
            contender: &contender,
            slices: slices.into(),
            peak_mebibytes: 0.0,
            sleeps_per_request: 0.0,
        };
        assert_eq!(result.scores(Score::PerSecond), [50.0, 50.0]);
        assert_eq!(result.score(Score::PerCpuSecond).round(), 200.0);
        assert_eq!((result.scores(Score::PerCpuSecond).iter().sum::<f64>() / 2.0).round(), 200.0);
    }
}
