//! Makes one host of a pod, whose containers are each watched from inside.

use plimsoll_model::result::{Host, Role, Tier, TierSample};

use super::view::{View, positions};
use crate::stats::total_cores;

/// Gives each tier its container, and a name that is unique in its pod.
pub fn name_tiers(views: &mut [View]) {
    for (at, index) in positions(views) {
        let (earlier, [view, ..]) = views.split_at_mut(at) else { continue };
        if view.place.pod.is_none() {
            continue;
        }
        view.host.tiers[index].container.clone_from(&view.place.container);
        let tier = &view.host.tiers[index];
        let siblings = earlier.iter().filter(|other| other.host.name == view.host.name);
        let theirs = siblings.flat_map(|other| other.host.tiers.iter().map(move |theirs| (other, theirs)));
        let theirs: Vec<&String> = theirs
            .filter(|(other, theirs)| !view.is_same_tier(tier, other, theirs))
            .map(|(_, theirs)| &theirs.name)
            .collect();
        if theirs.contains(&&tier.name) {
            let is_free = |name: &String| {
                !theirs.contains(&name) && view.host.tiers.iter().all(|own| own.name != *name)
            };
            let name = (2..).map(|number| format!("{} #{number}", tier.program())).find(is_free);
            rename(view, index, name.unwrap_or_default());
        }
    }
}

fn rename(view: &mut View, index: usize, name: String) {
    let old = std::mem::replace(&mut view.host.tiers[index].name, name.clone());
    view.redirect(&old, &view.id_of(&view.host.tiers[index]));
    if let Some(origin) = view.overview.origins.remove(&old) {
        view.overview.origins.insert(name, origin);
    }
}

/// A port-forward to a Service or a Deployment leads to just one of its pods, which is the one that does the work.
pub fn choose_forwarded_front(views: &mut [View]) {
    let candidates =
        views.iter_mut().filter(|view| view.place.is_forwarded_to).flat_map(|view| &mut view.host.tiers);
    let mut fronts: Vec<&mut Tier> = candidates.filter(|tier| tier.role == Role::Front).collect();
    let activity = |tier: &Tier| {
        (tier.inbound.as_ref().map_or(0.0, |inbound| inbound.open.mean), tier.cpu.cores.unwrap_or(0.0))
    };
    fronts.sort_by(|one, other| {
        let (one, other) = (activity(one), activity(other));
        other.0.total_cmp(&one.0).then(other.1.total_cmp(&one.1))
    });
    for idle in fronts.into_iter().skip(1) {
        idle.role = Role::Other;
        idle.listeners.iter_mut().for_each(|listener| listener.is_target = false);
    }
}

pub fn merge_containers(mut views: Vec<View>) -> Vec<Host> {
    views.chunk_by_mut(|one, next| one.host.name == next.host.name).filter_map(merge).collect()
}

/// The containers see the same node and network. Those are taken from the one that has the front, if it was not lost.
fn merge(containers: &mut [View]) -> Option<Host> {
    containers.sort_by_key(|view| (view.host.lost.is_some(), view.overview.front.is_none()));
    let mut hosts = containers.iter_mut().map(|view| std::mem::take(&mut view.host));
    let mut pod = hosts.next()?;
    for mut container in hosts {
        container
            .tiers
            .iter_mut()
            .for_each(|tier| tier.series.resize(pod.series.len(), TierSample::default()));
        pod.tiers.extend(container.tiers);
        pod.cpu.tiers_cores = total_cores(&pod.tiers);
        pod.has_agent &= container.has_agent;
        pod.lost = pod.lost.or(container.lost);
    }
    Some(pod)
}
