//! Combines what was seen from each machine and container into the saved stack.

mod calls;
mod costs;
mod guesses;
mod pods;
mod same_kernel;
#[cfg(test)]
mod tests;
mod view;

use std::net::SocketAddr;
use std::time::Duration;

pub use costs::add_per_request_costs;
use plimsoll_model::result::{BlindSpot, BlindSpotKind, Host, Role, Stack};
pub use view::View;

use crate::sites::Place;
use crate::stats::rounded;
use crate::watcher::Report;

/// The stack of a finished run. The first report is of this machine, and `unseen` was known before the run.
pub fn assemble(reports: Vec<(&Place, Report)>, target: Option<SocketAddr>, unseen: &[BlindSpot]) -> Stack {
    let cpu_time: Duration = reports.iter().map(|(_, report)| report.cpu_time).sum();
    let is_located = reports.iter().any(|(_, report)| report.snapshot.overview.has_target);
    let (views, on_machines): (Vec<_>, Vec<_>) =
        reports.into_iter().map(|(place, report)| (View::new(place, report.snapshot), report.unseen)).unzip();
    let Stack { hosts, unseen: between_machines, .. } = combine(views);
    let mut stack =
        Stack { hosts, watching_cpu_seconds: Some(rounded(cpu_time.as_secs_f64())), ..Stack::default() };
    let of_target = (!is_located).then(|| unwatched_target(target));
    for spot in
        of_target.into_iter().chain(on_machines.concat()).chain(between_machines).chain(unseen.to_vec())
    {
        // The containers of a pod may each report the same.
        if !stack.unseen.contains(&spot) {
            stack.unseen.push(spot);
        }
    }
    stack
}

/// One host for each machine or pod, with the calls between them, and the calls to addresses that are not watched.
pub fn combine(mut views: Vec<View>) -> Stack {
    pods::name_tiers(&mut views);
    same_kernel::drop_duplicates(&mut views);
    pods::choose_forwarded_front(&mut views);
    let unseen = calls::resolve(&mut views);
    views.iter_mut().for_each(|view| guesses::drop_idle(&mut view.host));
    same_kernel::share_cpu(&mut views);
    let mut hosts = pods::merge_containers(views);
    hosts.iter_mut().for_each(sort_tiers);
    Stack { hosts, unseen, ..Stack::default() }
}

/// The front comes first, and a backend that is called from another machine comes before those that it calls.
fn sort_tiers(host: &mut Host) {
    let called: Vec<String> = host.tiers.iter().flat_map(|tier| tier.talks_to.clone()).collect();
    host.tiers.sort_by_key(|tier| {
        (tier.role != Role::Front, tier.role != Role::BackEnd, called.contains(&tier.name))
    });
}

fn unwatched_target(target: Option<SocketAddr>) -> BlindSpot {
    let (reason, remedy) = match target {
        Some(target) => (
            format!("the server at {target} was not found on a watched machine"),
            "name it with --watch: ssh://HOST for another machine, kubernetes://NAMESPACE/SELECTOR for pods, or \
             pid:N for a container",
        ),
        None => ("the target's address is not known".to_owned(), "name the server with --watch"),
    };
    BlindSpot { kind: BlindSpotKind::Server, host: None, reason, remedy: remedy.to_owned() }
}
