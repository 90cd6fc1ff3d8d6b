//! The connections that wait to be accepted by each tier.

use std::collections::{BTreeMap, HashMap};
use std::io;

use plimsoll_model::result::{Gauge, Listener};

use super::interface::{Context, Interval, Probe, Summary};
use crate::net::{Address, Families, ListeningSocket};
use crate::schedule::Budget;
use crate::stats::{Delta, observe, rounded, sum_of};
use crate::topology::{Program, Topology};

const BUDGET: Budget =
    Budget { name: "listen queues", first_ms: 67, every_ms: 173, share: 0.001, burst_ms: 2 };

/// It covers all tiers, because one listing gives all the listeners of a namespace.
#[derive(Default)]
pub struct ListenQueueProbe {
    tiers: Vec<TierQueues>,
}

/// When a reading is taken, relative to the load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Phase {
    Before,
    During,
    After,
}

impl ListenQueueProbe {
    fn read(&mut self, Topology { namespaces, programs, .. }: &mut Topology, phase: Phase) -> io::Result<()> {
        for (index, namespace) in namespaces.iter_mut().enumerate() {
            let inside = programs.iter().filter(|program| program.namespace == index);
            let listening =
                namespace.source.listeners(Families::of(inside.flat_map(|program| &program.addresses)))?;
            let tiers =
                self.tiers.iter_mut().zip(&*programs).filter(|(_, program)| program.namespace == index);
            tiers.for_each(|(tier, program)| tier.record(program, &listening, phase));
        }
        Ok(())
    }
}

impl Probe for ListenQueueProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        self.read(cx.topology, Phase::During)
    }

    fn track_new(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        for program in &topology.programs[self.tiers.len()..] {
            let families = Families::of(program.addresses.iter());
            let listening = topology.namespaces[program.namespace].source.listeners(families)?;
            let mut tier = TierQueues::default();
            tier.record(program, &listening, Phase::Before);
            self.tiers.push(tier);
        }
        Ok(())
    }

    fn end_interval(&mut self, _: &mut Context, interval: &mut Interval) {
        for (moment, tier) in interval.row.tiers.iter_mut().zip(&mut self.tiers) {
            moment.queue = tier.max_in_interval.take();
        }
    }

    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        self.read(cx.topology, Phase::After)
    }

    fn report(&self, topology: &Topology, summary: &mut Summary) {
        for ((tier, own), program) in summary.host.tiers.iter_mut().zip(&self.tiers).zip(&topology.programs) {
            let target = topology.target.listener_in(program.namespace);
            let is_target = |address| target.is_some_and(|target| &target.address == address);
            tier.listeners = own
                .queues
                .iter()
                .filter_map(|(address, queue)| queue.listener(address, is_target(address)))
                .collect();
        }
    }
}

#[derive(Default)]
struct TierQueues {
    queues: BTreeMap<Address, Queue>,
    max_in_interval: Option<u64>,
}

impl TierQueues {
    fn record(&mut self, program: &Program, listening: &[ListeningSocket], phase: Phase) {
        let mut depths = Vec::new();
        for address in &program.addresses {
            let sockets: Vec<_> = listening.iter().filter(|socket| socket.address == *address).collect();
            let queue = self.queues.entry(address.clone()).or_default();
            // The depth without load is used only if the run was too short for any other reading.
            if phase == Phase::During || (phase == Phase::After && queue.depth.is_none()) {
                depths.push(queue.record(&sockets));
            } else {
                queue.record_drops(&sockets);
            }
        }
        self.max_in_interval = self.max_in_interval.max(sum_of(depths));
    }
}

/// The queue at one address, which several sockets may share.
#[derive(Default)]
struct Queue {
    depth: Option<Gauge>,
    sockets: u32,
    limit: Option<u64>,
    times_waiting: u32,
    times_full: u32,
    /// By inode, because a restarted server has new sockets that count from zero.
    drops: HashMap<u64, Delta<u64>>,
}

impl Queue {
    fn record_drops(&mut self, sockets: &[&ListeningSocket]) {
        for socket in sockets {
            self.drops.entry(socket.inode).or_default().record(socket.drops);
        }
    }

    /// Records a reading of all the sockets that share the address, and returns their depth.
    fn record(&mut self, sockets: &[&ListeningSocket]) -> Option<u64> {
        let depth = sum_of(sockets.iter().map(|socket| Some(socket.queue)))?;
        self.record_drops(sockets);
        observe(&mut self.depth, depth as f64);
        self.sockets = sockets.len() as u32;
        self.limit = sum_of(sockets.iter().map(|socket| socket.limit));
        self.times_waiting += u32::from(depth > 0);
        let full = |socket: &&ListeningSocket| socket.limit.is_some_and(|limit| socket.queue >= limit.max(1));
        self.times_full += u32::from(sockets.iter().any(full));
        Some(depth)
    }

    fn listener(&self, address: &Address, is_target: bool) -> Option<Listener> {
        let queue = self.depth?;
        let share = |times: u32| rounded(f64::from(times) / f64::from(queue.samples));
        Some(Listener {
            address: address.to_string(),
            is_target,
            sockets: self.sockets,
            queue,
            limit: self.limit,
            waiting_share: share(self.times_waiting),
            full_share: self.limit.map(|_| share(self.times_full)),
            drops: sum_of(self.drops.values().map(Delta::increase)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_full_socket_makes_a_shared_address_full() {
        let address = Address::Tcp("0.0.0.0:80".parse().unwrap());
        let socket = |inode, queue, drops| ListeningSocket {
            address: address.clone(),
            inode,
            uid: None,
            queue,
            limit: Some(8),
            drops: Some(drops),
        };
        let mut queue = Queue::default();
        queue.record_drops(&[&socket(1, 0, 100), &socket(2, 0, 0)]);
        for [one, other] in [[0, 0], [9, 0], [2, 1], [0, 0]] {
            queue.record(&[&socket(1, one, 130), &socket(2, other, 2)]);
        }
        assert_eq!(queue.record(&[]), None);
        let listener = queue.listener(&address, true).unwrap();
        assert_eq!(
            (listener.sockets, listener.limit, listener.queue.max, listener.queue.mean),
            (2, Some(16), 9.0, 3.0)
        );
        assert_eq!(
            (listener.waiting_share, listener.full_share, listener.drops),
            (0.5, Some(0.25), Some(32))
        );
    }
}
