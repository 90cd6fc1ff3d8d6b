//! Follows the connections that leave one machine or container to the tiers of another.

use std::net::SocketAddr;

use plimsoll_model::result::{BlindSpot, BlindSpotKind, FoundBy, Role, Tier, TierId};
use plimsoll_model::show::printable;

use super::view::{View, positions};

/// Gives each edge the tier that listens at its address, and returns the remote addresses that no tier has.
pub fn resolve(views: &mut [View]) -> Vec<BlindSpot> {
    let mut unseen = Vec::new();
    for (at, index) in positions(views) {
        for number in 0..views[at].host.tiers[index].edges.len() {
            let edge = &views[at].host.tiers[index].edges[number];
            if edge.to.is_none() {
                let to = call(views, (at, index), &edge.address.clone());
                views[at].host.tiers[index].edges[number].to = to;
            }
        }
        for address in views[at].host.tiers[index].talks_to_remote.clone() {
            if call(views, (at, index), &address).is_none() {
                let (host, client) = (&views[at].host, &views[at].host.tiers[index].name);
                let remedy = match views[at].place.pod {
                    Some(_) => {
                        "add --watch kubernetes://NAMESPACE/SELECTOR for its pods, or ssh://HOST for a machine"
                    }
                    None => "add --watch ssh://HOST for that machine",
                };
                unseen.push(BlindSpot {
                    kind: BlindSpotKind::BackEnd,
                    host: Some(host.name.clone()),
                    reason: printable(&format!("{client} talks to {address}, which is not watched")),
                    remedy: remedy.to_owned(),
                });
            }
        }
    }
    unseen
}

/// Makes the tiers behind an address backends, and returns one of them.
///
/// Behind a Service there may be several, and the client cannot tell which it reached. The one that holds the most
/// connections stands for them all.
fn call(views: &mut [View], (at, index): (usize, usize), address: &str) -> Option<TierId> {
    let servers: Vec<_> = (0..views.len())
        .filter(|other| *other != at)
        .filter_map(|other| Some((other, server_in(&views[other], address, &views[at], index)?)))
        .collect();
    for (view, tier) in &servers {
        let server = &mut views[*view].host.tiers[*tier];
        if server.role == Role::Other {
            server.role = Role::BackEnd;
        }
        if server.role == Role::BackEnd && server.found_by == FoundBy::Inference {
            server.found_by = FoundBy::Connection;
        }
    }
    let servers = servers.iter().rev().map(|(view, tier)| (&views[*view], &views[*view].host.tiers[*tier]));
    let open = |tier: &Tier| tier.inbound.as_ref().map_or(0.0, |inbound| inbound.open.mean);
    let (view, tier) = servers.max_by(|(_, one), (_, other)| open(one).total_cmp(&open(other)))?;
    let (id, host) = (view.id_of(tier), &mut views[at].host);
    let talks_to = &mut host.tiers[index].talks_to;
    if id.host == host.name && !talks_to.contains(&id.tier) {
        talks_to.push(id.tier.clone());
    }
    Some(id)
}

/// The tier of a view that a client in another view reaches at this address.
fn server_in(view: &View, address: &str, from: &View, client: usize) -> Option<usize> {
    let tiers = || view.host.tiers.iter().enumerate();
    let network_of = |view: &View, tier| view.origin_of(tier).map(|origin| origin.network);
    let is_own = |to: &SocketAddr| {
        to.ip().is_loopback() || to.ip().is_unspecified() || from.overview.addresses.contains(&to.ip())
    };
    let Some(remote) = address.parse().ok().filter(|to| !is_own(to)) else {
        // It stays in the client's network namespace, which the containers of a pod share.
        let network = network_of(from, &from.host.tiers[client])?;
        let mut neighbours = tiers().filter(|(_, tier)| network_of(view, tier) == Some(network));
        let server = neighbours.find(|(_, tier)| listens_at(tier, address));
        return server.filter(|_| view.overview.shares_kernel_with(&from.overview)).map(|(index, _)| index);
    };
    let arrives_at = match view.overview.addresses.contains(&remote.ip()) {
        true => remote,
        false => {
            let pod = view.place.pod.as_ref()?;
            SocketAddr::new(*pod.addresses.first()?, pod.port_behind(remote)?)
        }
    };
    // A container on that machine may publish the port too, under the same number.
    let listening = tiers().filter(|(_, tier)| listens_at(tier, &arrives_at.to_string()));
    listening
        .min_by_key(|(_, tier)| network_of(view, tier) != Some(view.overview.network))
        .map(|(index, _)| index)
}

fn listens_at(tier: &Tier, address: &str) -> bool {
    tier.listeners.iter().any(|listener| {
        match (listener.address.parse::<SocketAddr>(), address.parse::<SocketAddr>()) {
            (Ok(bound), Ok(to)) => {
                bound.port() == to.port() && (bound.ip() == to.ip() || bound.ip().is_unspecified())
            }
            _ => listener.address == address,
        }
    })
}
