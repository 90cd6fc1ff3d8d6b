//! Locks that the kernel or a database shows directly.

use plimsoll_model::result::{FileLock, FindingId, PlaceKind, Sessions};
use plimsoll_model::show;

use super::limit::Limit;
use crate::accounting::{Node, mean_count};
use crate::alarm::Alarm;
use crate::signals::observation::Observation;
use crate::thresholds::{FULL_WITH_HANDOVER, MIN_WAITING, MOST};

pub const DATABASE_ADVICE: &str = "Hold the lock for less time: keep other work out of the transaction, or spread \
                                   the writes over more rows. More workers or connections would only wait too.";

pub fn find(observed: &Observation, index: usize) -> Option<Limit> {
    let node = &observed.graph.nodes[index];
    let (_, tier) = node.tier?;
    let file = tier.file_locks.iter().max_by(|a, b| a.held_share.total_cmp(&b.held_share));
    let (alarm, waiting) = (tier.sessions.as_ref().and_then(|sessions| in_database(node, sessions)))
        .or_else(|| on_file(observed, node, file?))?;
    Some(Limit::new(alarm.about(node.name), index, PlaceKind::Lock, waiting))
}

fn in_database(node: &Node, sessions: &Sessions) -> Option<(Alarm, f64)> {
    let Sessions { waiting_for_lock: waiting, active, idle_in_transaction, .. } = *sessions;
    node.is_queue(waiting).then(|| {
        let command = sessions.command.as_ref().map(|command| format!(", mostly in {command}"));
        let evidence = format!(
            "On average {} sessions of {} waited for a lock{}, while {} worked and {} sat idle in a transaction.",
            mean_count(waiting),
            node.name,
            command.unwrap_or_default(),
            mean_count(active),
            mean_count(idle_in_transaction),
        );
        (Alarm::note(FindingId::DatabaseLock, evidence, DATABASE_ADVICE), node.inside.lock)
    })
}

fn on_file(observed: &Observation, node: &Node, lock: &FileLock) -> Option<(Alarm, f64)> {
    let file = lock.path.as_deref().map_or("a file", |path| path.trim_end_matches("-shm"));
    let held = show::percent(lock.held_share);
    if !lock.is_sqlite {
        return (node.is_queue(lock.waiting) && observed.is_at_least(lock.held_share, FULL_WITH_HANDOVER)).then(|| {
            let evidence = format!(
                "{} wait in {} for a lock on {file}, which was held {held} of the time.",
                observed.graph.of_all(lock.waiting),
                node.name
            );
            let advice = format!(
                "Hold the lock on {file} for less time, or lock a separate file for each user or record. More workers \
                 would only wait too."
            );
            (Alarm::note(FindingId::LockContention, evidence, advice), node.inside.lock)
        });
    }
    // SQLite's writers sleep and try again, so the lock is free at times although they wait.
    let blocked = node.inside.total() - node.inside.cpu - lock.held_share;
    let is_full =
        observed.is_at_least(lock.held_share, if blocked >= MIN_WAITING { MOST } else { FULL_WITH_HANDOVER });
    let waiting = node.own() - node.inside.cpu;
    (is_full && waiting - lock.held_share >= MIN_WAITING).then(|| {
        let evidence = format!(
            "SQLite's write lock on {file} was held {held} of the time, and {} wait in {}.",
            observed.graph.of_all(waiting),
            node.name
        );
        let advice = "Hold the write lock for less time: shorten the transactions, or batch the writes. SQLite has one \
                      writer at a time, so more workers would only wait too.";
        (Alarm::note(FindingId::DatabaseLock, evidence, advice), waiting)
    })
}
