//! One program over a run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use plimsoll_model::result::{Descriptors, Gauge, Tier, TierCpu, TierEvent, TierEventKind, TierMoment};

use super::host::SHORTEST_FOR_TICKS;
use super::ledger::Ledger;
use super::limits::Limits;
use super::queue::Queue;
use super::tally::{Span, note, rounded, sum_of};
use super::threads::{ThreadTimes, thread_files, threads_of};
use crate::Machine;
use crate::net::{Address, ListeningSocket};
use crate::procfs::process::{Stat, allowed_cores, descriptor_limit};
use crate::procfs::{TICKS_A_SECOND, bytes_of, number_of};
use crate::topology::census::{Identity, Owner, ProcessTable};
use crate::topology::{Program, Topology, descriptors};

/// To give PSS the kernel walks all of a process's pages, so of more processes than this a sample is read.
const MOST_FOR_PSS: usize = 32;
const MOST_EVENTS: usize = 32;

pub struct TierRecord {
    owner: Owner,
    /// The gauges and counts, gathered where they will be saved.
    tier: Tier,
    ledger: Ledger,
    counted_at: f64,
    pub threads: ThreadTimes,
    /// Whether its threads have been timed since the run began, and not only since it was found.
    timed_throughout: bool,
    workers: Option<HashSet<Identity>>,
    pub limits: Limits,
    queues: BTreeMap<Address, Queue>,
    open: Option<Gauge>,
    descriptor_limits: HashMap<Identity, Option<u64>>,
    /// The count and the limit of the process that came nearest to its limit.
    fullest: (u64, Option<u64>),
    disk_bytes: [Span<u64>; 2],
    moment: TierMoment,
}

impl TierRecord {
    pub fn new(
        topology: &Topology,
        index: usize,
        baseline: &ProcessTable,
        from_the_start: bool,
    ) -> io::Result<Self> {
        let (owner, roots) = (Owner::Program(index), &topology.programs[index].roots);
        let under_a_root = |stat: &&Stat| baseline.lineage(stat).any(|above| roots.contains(&above.into()));
        let still_ours = |stat: &&Stat| {
            topology.census.find((*stat).into()).is_none_or(|now| topology.census.owner(now) == Some(owner))
        };
        let worker = topology.newest_of(index).map_or(roots[0].pid, |stat| stat.pid);
        Ok(Self {
            owner,
            tier: Tier::default(),
            ledger: Ledger::new(baseline.all().filter(under_a_root).filter(still_ours)),
            counted_at: 0.0,
            threads: ThreadTimes::default(),
            timed_throughout: from_the_start,
            workers: None,
            limits: Limits::of(&topology.machine, worker)?,
            queues: BTreeMap::new(),
            open: None,
            descriptor_limits: HashMap::new(),
            fullest: (0, None),
            disk_bytes: Default::default(),
            moment: TierMoment::default(),
        })
    }

    /// Takes in a fresh census, and describes the time since the last.
    pub fn note_census(
        &mut self,
        census: &ProcessTable,
        program: &Program,
        baseline: &ProcessTable,
        at: f64,
    ) -> TierMoment {
        let used = self.ledger.update(census.members(self.owner), baseline);
        let seconds = at - std::mem::replace(&mut self.counted_at, at);
        let living = census.living(self.owner);
        let below: Vec<&Stat> =
            living.iter().copied().filter(|stat| !program.roots.contains(&(*stat).into())).collect();
        let has_master = below.iter().any(|stat| {
            stat.is_fork() || census.get(stat.parent).is_some_and(|parent| parent.name == stat.name)
        });
        note(&mut self.tier.processes, living.len() as f64);
        note(&mut self.tier.workers, if has_master { below.len() } else { living.len() } as f64);
        note(&mut self.tier.threads, living.iter().map(|stat| f64::from(stat.threads)).sum::<f64>());
        let workers: HashSet<Identity> = below.into_iter().map(Identity::from).collect();
        if let Some(before) = &self.workers {
            self.tier.workers_started += workers.difference(before).count() as u64;
            self.tier.workers_ended += before.difference(&workers).count() as u64;
        }
        self.workers = Some(workers);
        TierMoment {
            cpu: (seconds > 0.0).then(|| rounded(used.ticks() as f64 / TICKS_A_SECOND / seconds)),
            processes: Some(living.len() as u32),
            ..std::mem::take(&mut self.moment)
        }
    }

    pub fn note_events(&mut self, events: Vec<(TierEventKind, u32)>, at: f64) {
        self.tier.events.extend(events.into_iter().map(|(kind, pid)| TierEvent {
            at: rounded(at),
            kind,
            pid,
        }));
        self.tier.events.truncate(MOST_EVENTS);
    }

    /// Takes in the listeners of its namespace. Without load a queue's depth says nothing, unless it is all we have.
    pub fn note_listeners(&mut self, program: &Program, listening: &[ListeningSocket], phase: Phase) {
        let mut depths = Vec::new();
        for address in &program.addresses {
            let sockets: Vec<&ListeningSocket> =
                listening.iter().filter(|socket| socket.address == *address).collect();
            let queue = self.queues.entry(address.clone()).or_default();
            if phase == Phase::During || (phase == Phase::After && queue.is_unread()) {
                depths.push(queue.note(&sockets));
            } else {
                queue.note_drops(&sockets);
            }
        }
        self.moment.queue = self.moment.queue.max(sum_of(depths));
    }

    pub fn read_states(&mut self, machine: &Machine, census: &ProcessTable) -> io::Result<()> {
        let threads = threads_of(machine, &census.living(self.owner))?;
        let (mut running, mut in_disk_wait) = (0.0, 0.0);
        for batch in threads.chunks(256) {
            for stat in machine
                .read_all(&thread_files(batch, "stat"))?
                .iter()
                .flatten()
                .filter_map(|text| Stat::parse(text))
            {
                running += f64::from(stat.state == 'R');
                in_disk_wait += f64::from(stat.state == 'D');
            }
        }
        note(&mut self.tier.threads_running, running);
        note(&mut self.tier.threads_in_disk_wait, in_disk_wait);
        Ok(())
    }

    /// Reads the counters that need a reading before the load and one after it.
    pub fn read_counters(
        &mut self,
        machine: &Machine,
        census: &ProcessTable,
        now: impl Fn() -> f64,
    ) -> io::Result<()> {
        let living = census.living(self.owner);
        self.threads.read(machine, &living, now)?;
        self.limits.read(machine)?;
        let texts = machine.read_all(&files(&living, "io"))?;
        for (span, key) in self.disk_bytes.iter_mut().zip(["read_bytes", "write_bytes"]) {
            span.note(sum_of(texts.iter().flatten().map(|text| number_of(text, key))));
        }
        Ok(())
    }

    pub fn read_descriptors(&mut self, machine: &Machine, census: &ProcessTable) -> io::Result<()> {
        let living = census.living(self.owner);
        self.descriptor_limits.retain(|identity, _| census.is_alive(*identity));
        let new: Vec<&Stat> = living
            .iter()
            .copied()
            .filter(|stat| !self.descriptor_limits.contains_key(&(*stat).into()))
            .collect();
        for (stat, text) in new.iter().zip(machine.read_all(&files(&new, "limits"))?) {
            self.descriptor_limits.insert((*stat).into(), text.as_deref().and_then(descriptor_limit));
        }
        let counts = descriptors::counts(machine, &living.iter().map(|stat| stat.pid).collect::<Vec<_>>())?;
        let fullness = |(count, limit): (u64, Option<u64>)| count as f64 / limit.unwrap_or(u64::MAX) as f64;
        for (stat, count) in living.iter().zip(&counts) {
            let process =
                (count.unwrap_or(0), self.descriptor_limits.get(&(*stat).into()).copied().flatten());
            if fullness(process) > fullness(self.fullest) {
                self.fullest = process;
            }
        }
        self.moment.descriptors = sum_of(counts);
        note(&mut self.open, self.moment.descriptors.map(|count| count as f64));
        Ok(())
    }

    pub fn read_memory(&mut self, machine: &Machine, census: &ProcessTable) -> io::Result<()> {
        let living = census.living(self.owner);
        let sample: Vec<&Stat> =
            living.iter().copied().step_by(living.len().div_ceil(MOST_FOR_PSS).max(1)).collect();
        let texts = machine.read_all(&[files(&sample, "status"), files(&sample, "smaps_rollup")].concat())?;
        let (statuses, rollups) = texts.split_at(sample.len());
        let for_all = |texts: &[Option<String>], key| {
            let sizes: Vec<u64> = texts.iter().flatten().filter_map(|text| bytes_of(text, key)).collect();
            (sizes.iter().sum::<u64>() * living.len() as u64).checked_div(sizes.len() as u64)
        };
        self.tier.swapped_bytes = self.tier.swapped_bytes.max(for_all(statuses, "VmSwap"));
        self.moment.pss_bytes = for_all(rollups, "Pss");
        note(&mut self.tier.pss_bytes, self.moment.pss_bytes.map(|bytes| bytes as f64));

        // A master that may run anywhere says nothing of workers that are pinned.
        let is_worker =
            |stat: &Stat| self.workers.as_ref().is_some_and(|workers| workers.contains(&stat.into()));
        let master = |stat: &Stat| {
            !is_worker(stat) && sample.iter().any(|other| other.parent == stat.pid && other.is_fork())
        };
        let of_workers = sample.iter().zip(statuses).filter(|(stat, _)| !master(stat));
        let cores = &mut self.tier.cpu.allowed_cores;
        cores.extend(of_workers.filter_map(|(_, text)| text.as_deref()).flat_map(allowed_cores));
        cores.sort_unstable();
        cores.dedup();
        Ok(())
    }

    /// Gives a run too short for the regular readings one of each.
    pub fn read_what_was_missed(&mut self, machine: &Machine, census: &ProcessTable) -> io::Result<()> {
        if self.tier.threads_running.is_none() {
            self.read_states(machine, census)?;
        }
        if self.open.is_none() {
            self.read_descriptors(machine, census)?;
        }
        if self.tier.cpu.allowed_cores.is_empty() {
            self.read_memory(machine, census)?;
        }
        Ok(())
    }

    pub fn finish(&self, program: &Program, target: Option<&Address>, seconds: f64) -> Tier {
        let listeners = self
            .queues
            .iter()
            .filter_map(|(address, queue)| queue.listener(address, Some(address) == target));
        Tier {
            name: program.name.clone(),
            role: program.role,
            found_by: program.found_by,
            pid: program.roots[0].pid,
            cpu: self.cpu(seconds),
            major_faults: (self.counted_at > 0.0).then_some(self.ledger.total.major_faults),
            disk_read_bytes: self.disk_bytes[0].growth(),
            disk_written_bytes: self.disk_bytes[1].growth(),
            descriptors: self.open.map(|open| Descriptors {
                open,
                fullest_process: self.fullest.0,
                limit: self.fullest.1,
            }),
            listeners: listeners.collect(),
            cpu_quota: self.limits.cpu_quota(),
            memory_limit: self.limits.memory_limit(),
            log_files: program.log_files.keys().cloned().collect(),
            ..self.tier.clone()
        }
    }

    fn cpu(&self, seconds: f64) -> TierCpu {
        let ticks = self.ledger.total;
        let by_ticks = (self.counted_at > 0.0).then(|| ticks.ticks() as f64 / TICKS_A_SECOND);
        let by_threads = self.threads.totals().map(|(ran, _)| ran);
        // Ticks miss nothing, but are cut to 10 ms twice in each process. Threads are timed to the nanosecond,
        // but only while they live; so theirs is the better figure as long as the ticks bear it out.
        let rounding = 2.0 * self.tier.processes.map_or(1.0, |count| count.max) / TICKS_A_SECOND;
        let complete =
            self.timed_throughout && !self.threads.any_ended && self.ledger.from_children.ticks() == 0;
        let used = match (by_ticks, by_threads) {
            (Some(ticks), Some(threads)) if complete && ticks <= threads + rounding => Some(threads),
            (Some(ticks), threads) if seconds >= SHORTEST_FOR_TICKS => {
                Some(ticks.max(threads.unwrap_or(0.0)))
            }
            _ => None,
        };
        let part =
            |own: u64| Some(rounded(used? * own as f64 / ticks.ticks() as f64)).filter(|_| ticks.ticks() > 0);
        TierCpu {
            seconds: used,
            user_seconds: part(ticks.user_ticks),
            system_seconds: part(ticks.system_ticks),
            cores: used.map(|used| rounded(used / seconds)),
            us_per_request: None,
            busiest_thread: self.threads.busiest(),
            busy_threads: self.threads.busy(),
            waited_seconds: self.threads.totals().map(|(_, waited)| rounded(waited)),
            allowed_cores: self.tier.cpu.allowed_cores.clone(),
        }
    }
}

/// When a reading is taken, as against the load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Before,
    During,
    After,
}

fn files(processes: &[&Stat], name: &str) -> Vec<String> {
    processes.iter().map(|stat| format!("/proc/{}/{name}", stat.pid)).collect()
}
