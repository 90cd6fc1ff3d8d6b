//! The connections between tiers: which tier talks to which, and how many connections each accepts.

mod turnover;

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{Accepted, AcceptedBasis, Role};
use turnover::Turnover;

use super::interface::{Context, Generator, Probe, Summary};
use crate::net::Address;
use crate::schedule::{Budget, Pace};
use crate::topology::{Endpoint, Program, Topology};

const BUDGET: Budget =
    Budget { name: "connections", first_ms: 45, every_ms: 1030, share: 0.001, burst_ms: 10 };

#[derive(Default)]
pub struct ConnectionProbe {
    turnover: Turnover,
    is_urgent: bool,
}

impl Probe for ConnectionProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, cx: &mut Context) -> io::Result<()> {
        // An external generator does not count its connections for us.
        let scan = cx.search.scan(cx.topology, cx.run.generator == Generator::Command)?;
        self.is_urgent = scan.is_urgent;
        self.turnover.record(scan);
        Ok(())
    }

    fn pace(&self) -> Pace {
        if self.is_urgent { Pace::Urgent } else { Pace::Budgeted }
    }

    fn report(&self, topology: &Topology, summary: &mut Summary) {
        for (tier, program) in summary.host.tiers.iter_mut().zip(&topology.programs) {
            let servers = program.talks_to.iter().filter_map(|listener| topology.program_at(listener));
            tier.talks_to = servers.map(|server| topology.programs[server].name.clone()).collect();
            tier.talks_to.retain(|server| *server != program.name);
            tier.talks_to.sort();
            tier.talks_to.dedup();
            let is_here = |address: &&SocketAddr| {
                topology.namespaces[program.namespace].has(address.ip())
                    || !topology.routes.arrivals(program.namespace, **address).is_empty()
            };
            let remote = program.talks_to_remote.iter().filter(|address| !is_here(address));
            tier.talks_to_remote = remote.map(ToString::to_string).collect();

            let target = topology.target.listener_in(program.namespace);
            let passive_opens = summary.passive_opens.get(&program.namespace).copied();
            // How the generator's connections are divided among replicas is not known.
            let from_generator = summary.generator_connections.filter(|_| topology.target.arrivals.len() < 2);
            tier.accepted =
                self.accepted(program, passive_opens, from_generator.filter(|_| target.is_some()));
            if program.role == Role::Front {
                let from_others =
                    passive_opens.zip(from_generator).map(|(all, ours)| all.saturating_sub(ours));
                tier.accepted_from_itself = self.accepted_from_itself(program, target, from_others);
            }
        }
    }
}

impl ConnectionProbe {
    /// `from_generator` is the part of the namespace's `passive_opens` that the generator is known to have opened.
    fn accepted(
        &self,
        program: &Program,
        passive_opens: Option<u64>,
        from_generator: Option<u64>,
    ) -> Option<Accepted> {
        let is_front = program.role == Role::Front;
        if let Some(connections) = from_generator.filter(|_| is_front) {
            return Some(Accepted { connections, basis: AcceptedBasis::Counted, ..Accepted::default() });
        }
        let unexplained = passive_opens.map(|all| all.saturating_sub(from_generator.unwrap_or(0)));
        let is_own = |address: &Address| program.addresses.contains(address);
        self.turnover.accepted(program.namespace, is_own, unexplained).or_else(|| {
            // An external generator's keep-alive connections leave no trace. If no others came and went, all are its own.
            let connections = unexplained.filter(|_| is_front && !self.turnover.saw_short_connections())?;
            Some(Accepted { connections, basis: AcceptedBasis::Apportioned, ..Accepted::default() })
        })
    }

    fn accepted_from_itself(
        &self,
        program: &Program,
        target: Option<&Endpoint>,
        unexplained: Option<u64>,
    ) -> Option<Accepted> {
        let is_own_backend = |address: &Address| {
            let endpoint = Endpoint { namespace: program.namespace, address: address.clone() };
            program.addresses.contains(address)
                && program.talks_to.contains(&endpoint)
                && Some(&endpoint) != target
        };
        self.turnover.accepted(program.namespace, is_own_backend, unexplained)
    }
}
