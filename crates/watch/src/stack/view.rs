//! What was seen from one machine, or from one container of a pod.

use plimsoll_model::result::{Host, Tier, TierId};

use crate::overview::{Origin, Overview, Snapshot};
use crate::sites::Place;

pub struct View<'a> {
    pub(super) place: &'a Place,
    pub(super) host: Host,
    pub(super) overview: Overview,
}

impl<'a> View<'a> {
    pub fn new(place: &'a Place, Snapshot { host, overview }: Snapshot) -> Self {
        Self { place, host, overview }
    }

    pub(super) fn id_of(&self, tier: &Tier) -> TierId {
        TierId { host: self.host.name.clone(), tier: tier.name.clone() }
    }

    pub(super) fn origin_of(&self, tier: &Tier) -> Option<Origin> {
        self.overview.origins.get(&tier.name).copied()
    }

    /// Whether one of its tiers and one of another view are the same processes.
    pub(super) fn is_same_tier(&self, tier: &Tier, other: &Self, theirs: &Tier) -> bool {
        let addresses =
            |tier: &Tier| Vec::from_iter(tier.listeners.iter().map(|listener| listener.address.clone()));
        self.overview.shares_kernel_with(&other.overview)
            && self.origin_of(tier).is_some_and(|origin| other.origin_of(theirs) == Some(origin))
            && tier.program() == theirs.program()
            // Two replicas may start within one tick of the clock.
            && (tier.pid == theirs.pid || addresses(tier) == addresses(theirs))
    }

    /// Makes whatever refers to the tier `from` of this view refer to `to`.
    pub(super) fn redirect(&mut self, from: &str, to: &TierId) {
        let from = TierId { host: self.host.name.clone(), tier: from.to_owned() };
        // These fields can name only a tier of the same host.
        let rename = |name: String| match name == from.tier {
            true => (to.host == from.host).then(|| to.tier.clone()),
            false => Some(name),
        };
        for tier in &mut self.host.tiers {
            tier.talks_to = tier.talks_to.drain(..).filter_map(rename).collect();
            tier.copy_of = tier.copy_of.take().and_then(rename);
            let edges = tier.edges.iter_mut().filter(|edge| edge.to.as_ref() == Some(&from));
            edges.for_each(|edge| edge.to = Some(to.clone()));
        }
    }
}

/// The index of every tier's view, and its index in that view.
pub(super) fn positions(views: &[View]) -> Vec<(usize, usize)> {
    let of_view = |(at, view): (usize, &View)| (0..view.host.tiers.len()).map(move |tier| (at, tier));
    views.iter().enumerate().flat_map(of_view).collect()
}
