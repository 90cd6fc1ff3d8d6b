//! The parts of the saved host that come from the topology and the time series, and not from a probe.

use std::collections::BTreeMap;

use plimsoll_model::result::{Host, Role, Tier};

use crate::probe::Summary;
use crate::series::Series;
use crate::stats::{rounded, total_cores};
use crate::topology::{Program, Topology};

/// A summary of the first `tiers` programs, for the probes to fill in.
pub fn blank(topology: &Topology, tiers: usize, series: &Series, seconds: f64) -> Summary {
    let tier = |(index, program): (usize, &Program)| Tier {
        name: program.name.clone(),
        server: program.server.map(str::to_owned),
        container: program.container.clone(),
        role: program.role,
        found_by: program.found_by,
        pid: program.roots[0].pid,
        log_files: program.log_files.keys().cloned().collect(),
        series: series.rows.iter().map(|row| row.tiers.get(index).cloned().unwrap_or_default()).collect(),
        ..Tier::default()
    };
    let host = Host {
        name: topology.machine.name().to_owned(),
        runs_generator: !topology.machine.is_named(),
        seconds: rounded(seconds),
        tiers: topology.programs.iter().take(tiers).enumerate().map(tier).collect(),
        series: series.rows.iter().map(|row| row.host.clone()).collect(),
        ..Host::default()
    };
    Summary {
        host,
        seconds,
        generator_connections: None,
        passive_opens: BTreeMap::new(),
        thread_usage: BTreeMap::new(),
    }
}

/// Drops the retired tiers, sorts the rest, and adds up their CPU.
pub fn select_tiers(host: &mut Host, programs: &[Program]) {
    let all = std::mem::take(&mut host.tiers).into_iter().zip(programs);
    let mut tiers: Vec<Tier> = all.filter(|(_, program)| !program.is_retired).map(|(tier, _)| tier).collect();
    tiers.sort_by_key(|tier| (tier.role != Role::Front, tier.role != Role::BackEnd));
    mark_copies(&mut tiers, programs);
    host.tiers = tiers;
    host.cpu.tiers_cores = total_cores(&host.tiers);
}

/// Points each tier at the first one with the same command line, numbers aside.
fn mark_copies(tiers: &mut [Tier], programs: &[Program]) {
    let mut firsts = BTreeMap::new();
    for tier in tiers {
        let program = programs.iter().find(|program| program.name == tier.name);
        if let Some(fingerprint) = program.and_then(|program| program.fingerprint) {
            let first = firsts.entry(fingerprint).or_insert_with(|| tier.name.clone());
            tier.copy_of = (*first != tier.name).then(|| first.clone());
        }
    }
}
