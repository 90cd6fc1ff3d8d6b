//! How many connections each tier took in.
//!
//! The kernel counts them only for a whole namespace. What is left after the generator's own is divided among
//! the listeners by how many short connections each was seen to have.

use std::collections::{HashMap, HashSet};

use plimsoll_model::result::{Accepted, AcceptedBasis};

use super::tally::rounded;
use crate::net::Address;
use crate::topology::Place;
use crate::topology::back_ends::Look;

#[derive(Default)]
struct Seen {
    open: HashSet<u64>,
    /// Connections seen for the first time, at any look but the first.
    new: u64,
    kept: u64,
    gone: u64,
    closed: u64,
}

impl Seen {
    fn short_connections(&self) -> u64 {
        self.closed + if self.gone > self.kept { self.gone } else { 0 }
    }
}

#[derive(Default)]
pub struct Turnover {
    places: HashMap<Place, Seen>,
    looks: u32,
}

impl Turnover {
    pub fn note(&mut self, mut look: Look) {
        for (place, closed) in look.closed {
            self.places.entry(place).or_default().closed += closed;
        }
        for place in look.open.keys() {
            self.places.entry(place.clone()).or_default();
        }
        for (place, seen) in &mut self.places {
            let open = look.open.remove(place).unwrap_or_default();
            let kept = open.intersection(&seen.open).count() as u64;
            seen.kept += kept;
            seen.gone += seen.open.len() as u64 - kept;
            seen.new += if self.looks > 0 { open.len() as u64 - kept } else { 0 };
            seen.open = open;
        }
        self.looks += 1;
    }

    /// Whether TCP connections were seen to come and go anywhere.
    pub fn saw_short_connections(&self) -> bool {
        self.places
            .iter()
            .any(|(place, seen)| matches!(place.address, Address::Tcp(_)) && seen.short_connections() > 0)
    }

    /// What the listeners that are `own` took in, when their namespace took in `unexplained` over TCP.
    pub fn accepted(
        &self,
        namespace: usize,
        own: impl Fn(&Address) -> bool,
        unexplained: Option<u64>,
    ) -> Option<Accepted> {
        let here = || self.places.iter().filter(|(place, _)| place.namespace == namespace);
        let is_tcp = |address: &Address| matches!(address, Address::Tcp(_));
        let sum = |wanted: &dyn Fn(&Address) -> bool, figure: fn(&Seen) -> u64| -> u64 {
            here().filter(|(place, _)| wanted(&place.address)).map(|(_, seen)| figure(seen)).sum()
        };
        let (kept, gone) = (sum(&own, |seen| seen.kept), sum(&own, |seen| seen.gone));
        let kept_share = (kept + gone > 0).then(|| rounded(kept as f64 / (kept + gone) as f64));
        let short = sum(&|address| own(address) && is_tcp(address), Seen::short_connections);
        let (connections, basis) = match unexplained.filter(|_| short > 0) {
            Some(all) => {
                let share = short as f64 / sum(&is_tcp, Seen::short_connections) as f64;
                ((all as f64 * share).round() as u64, AcceptedBasis::Apportioned)
            }
            None => (kept_share.map(|_| sum(&own, |seen| seen.new))?, AcceptedBasis::AtLeast),
        };
        Some(Accepted { connections, per_request: None, basis, kept_share })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tcp(port: u16) -> Address {
        Address::Tcp(([127, 0, 0, 1], port).into())
    }

    #[test]
    fn the_kernels_count_goes_to_the_listeners_whose_connections_come_and_go() {
        let (proxied, pooled, stranger, unix) = (tcp(1), tcp(2), tcp(3), Address::Unix("/fpm".to_owned()));
        let place = |address: &Address| Place { namespace: 0, address: address.clone() };
        let mut turnover = Turnover::default();
        for look in 0..5 {
            let open = [
                (place(&pooled), HashSet::from([1, 2, 3 + look / 4])),
                (place(&unix), HashSet::from([look])),
            ];
            turnover.note(Look {
                open: open.into(),
                closed: [(place(&proxied), 90), (place(&stranger), 10)].into(),
                has_lead: false,
            });
        }
        let accepted = |address: &Address| {
            turnover
                .accepted(0, |own| own == address, Some(20_000))
                .map(|a| (a.connections, a.basis, a.kept_share))
        };
        assert_eq!(accepted(&proxied), Some((18_000, AcceptedBasis::Apportioned, None)));
        assert_eq!(accepted(&pooled), Some((1, AcceptedBasis::AtLeast, Some(0.9167))));
        assert_eq!(accepted(&unix), Some((4, AcceptedBasis::AtLeast, Some(0.0))));
        assert_eq!(accepted(&tcp(4)), None);
    }
}
