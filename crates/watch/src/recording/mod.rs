//! The recording of one machine over one run. It drives the probes, and turns their metrics into the saved host.

mod other_cpu;
mod summary;

use std::io;
use std::time::Instant;

use plimsoll_model::result::{Host, HostSample, TierSample};

use crate::probe::{self, Context, Generator, Interval, Probe, Run};
use crate::schedule::{Budget, Pace};
use crate::series::{Row, Series};
use crate::stats::rounded;
use crate::topology::backends::BackendSearch;
use crate::topology::{Refresh, Topology};

pub struct Recording {
    run: Run,
    /// The machine's probes, followed by those of each tier.
    probes: Vec<Box<dyn Probe>>,
    /// How many of the topology's programs have probes.
    tiers: usize,
    series: Series,
    /// The end of the last interval, in seconds from the start.
    seconds: f64,
    /// Whether the last interval read every process, which the CPU time of other processes needs.
    has_all_processes: bool,
}

impl Recording {
    /// Takes the first readings. The process table must be up to date.
    pub fn start(
        topology: &mut Topology,
        search: &mut BackendSearch,
        generator: Generator,
    ) -> io::Result<Self> {
        let run = Run {
            generator,
            started: Instant::now(),
            baseline: topology.processes.clone(),
            is_starting: true,
        };
        let mut recording = Self {
            run,
            probes: Vec::new(),
            tiers: 0,
            series: Series::new(),
            seconds: 0.0,
            has_all_processes: false,
        };
        // The machine's counters are read after the tiers', so that they include less of our own work.
        recording.track_new(topology, search)?;
        let cx = &mut Context { topology, search, run: &recording.run };
        recording.probes.splice(..0, probe::for_machine(cx)?);
        recording.track_new(topology, search)?;
        recording.run.is_starting = false;
        Ok(recording)
    }

    pub fn budgets(&self) -> impl Iterator<Item = Budget> {
        self.probes.iter().map(|probe| probe.budget())
    }

    /// Starts to record the tiers and namespaces that have been found since the last call.
    pub fn track_new(&mut self, topology: &mut Topology, search: &mut BackendSearch) -> io::Result<()> {
        let cx = &mut Context { topology, search, run: &self.run };
        while self.tiers < cx.topology.programs.len() {
            self.probes.extend(probe::for_tier(cx, self.tiers)?);
            self.tiers += 1;
        }
        self.probes.iter_mut().try_for_each(|probe| probe.track_new(cx))
    }

    /// Samples the probes that have this budget.
    pub fn sample(
        &mut self,
        topology: &mut Topology,
        search: &mut BackendSearch,
        budget: Budget,
    ) -> io::Result<Pace> {
        let cx = &mut Context { topology, search, run: &self.run };
        let mut pace = Pace::Done;
        for probe in self.probes.iter_mut().filter(|probe| probe.budget() == budget) {
            probe.sample(cx)?;
            pace = pace.max(probe.pace());
        }
        Ok(pace)
    }

    /// Adds a row to the time series.
    pub fn end_interval(
        &mut self,
        topology: &mut Topology,
        search: &mut BackendSearch,
        refresh: Refresh,
    ) -> io::Result<()> {
        topology.refresh_processes(refresh)?;
        self.sample(topology, search, Budget::INTERVAL)?;
        let end = self.run.seconds();
        let seconds = end - self.seconds;
        let host =
            HostSample { at: rounded(self.seconds), seconds: rounded(seconds), ..HostSample::default() };
        let mut interval =
            Interval { end, seconds, row: Row { host, tiers: vec![TierSample::default(); self.tiers] } };
        let cx = &mut Context { topology, search, run: &self.run };
        self.probes.iter_mut().for_each(|probe| probe.end_interval(cx, &mut interval));
        self.series.push(interval.row);
        (self.seconds, self.has_all_processes) = (end, refresh == Refresh::All);
        Ok(())
    }

    /// Takes the last readings.
    pub fn finish(&mut self, topology: &mut Topology, search: &mut BackendSearch) -> io::Result<()> {
        self.end_interval(topology, search, Refresh::All)?;
        let cx = &mut Context { topology, search, run: &self.run };
        // Counters go first, because they grow while the other probes are read.
        let (counters, others): (Vec<_>, Vec<_>) =
            self.probes.iter_mut().partition(|probe| probe.budget() == Budget::COUNTERS);
        counters.into_iter().chain(others).try_for_each(|probe| probe.finish(cx))
    }

    /// The saved host, as of the last interval.
    pub fn host(&self, topology: &Topology, generator_connections: Option<u64>) -> Host {
        let mut summary = summary::blank(topology, self.tiers, &self.series, self.seconds);
        summary.generator_connections = generator_connections;
        self.probes.iter().for_each(|probe| probe.report(topology, &mut summary));
        let mut host = summary.host;
        summary::select_tiers(&mut host, &topology.programs);
        other_cpu::restore_missed_work(&mut host.cpu);
        if self.has_all_processes {
            other_cpu::account(&mut host.cpu, &self.run.baseline, &topology.processes, self.seconds);
            other_cpu::read_allowed_cores(&mut host.cpu, &topology.machine);
            other_cpu::drop_phantom_work(&mut host);
        }
        host
    }
}
