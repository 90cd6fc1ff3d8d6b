//! The CPU time of a group of processes whose members come and go.

use std::collections::HashMap;

use crate::procfs::process::{Stat, Usage};
use crate::topology::{Identity, ProcessTable};

#[derive(Default)]
pub struct CpuCounter {
    /// Each member's own usage and its children's, as last seen.
    known: HashMap<Identity, (Usage, Usage)>,
    /// Usage already counted for members that ended at the last update, which no parent has reported yet.
    pending_deduction: Usage,
    pub total: Usage,
    /// The part of the total that no thread was seen to use, because its process had ended.
    pub from_children: Usage,
}

impl CpuCounter {
    /// Starts from the members as they were at the start of the run.
    pub fn new<'a>(members: impl Iterator<Item = &'a Stat>) -> Self {
        let known = members.map(|stat| (stat.into(), (stat.own, stat.children))).collect();
        Self { known, ..Self::default() }
    }

    /// Adds what the members have used since the last update, and returns it. A new member counts from what it
    /// had used at the `baseline`, or from zero if it is younger.
    pub fn update<'a>(&mut self, members: impl Iterator<Item = &'a Stat>, baseline: &ProcessTable) -> Usage {
        let mut before = std::mem::take(&mut self.known);
        let (mut own, mut reaped) = (Usage::default(), Usage::default());
        for stat in members {
            let at_baseline = || baseline.find(stat.into()).map(|old| (old.own, old.children));
            let (old_own, old_children) =
                before.remove(&stat.into()).or_else(at_baseline).unwrap_or_default();
            own = own.plus(stat.own.minus(old_own));
            reaped = reaped.plus(stat.children.minus(old_children));
            self.known.insert(stat.into(), (stat.own, stat.children));
        }
        // A parent inherits all that its child ever used, of which only the last part is new. It may report that one
        // update late, or never if it does not wait for its children. So the deduction is carried over only once.
        let ended =
            before.into_values().fold(Usage::default(), |sum, (own, children)| sum.plus(own).plus(children));
        let reaped = reaped.minus(self.pending_deduction);
        self.pending_deduction = ended.minus(reaped);
        let from_children = reaped.minus(ended);
        self.from_children = self.from_children.plus(from_children);
        self.total = self.total.plus(own).plus(from_children);
        own.plus(from_children)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each moment lists processes as their pid, their own ticks and their children's.
    fn total(moments: &[&[(u32, u64, u64)]]) -> u64 {
        let ticks = |user_ticks| Usage { user_ticks, ..Usage::default() };
        let stat = |&(pid, own, children): &_| Stat {
            pid,
            own: ticks(own),
            children: ticks(children),
            ..Stat::default()
        };
        let tables: Vec<ProcessTable> =
            moments.iter().map(|moment| moment.iter().map(stat).collect()).collect();
        let mut counter = CpuCounter::new(tables[0].all());
        for table in &tables[1..] {
            counter.update(table.all(), &tables[0]);
        }
        counter.total.ticks()
    }

    #[test]
    fn a_retired_worker_is_counted_once_and_to_its_end() {
        assert_eq!(
            total(&[&[(1, 5, 0), (2, 100, 0)], &[(1, 5, 0), (2, 130, 0)], &[(1, 6, 140), (3, 7, 0)]]),
            48
        );
    }

    #[test]
    fn children_that_were_never_seen_count() {
        assert_eq!(total(&[&[(1, 5, 50)], &[(1, 5, 80)], &[(1, 5, 95)]]), 45);
    }

    #[test]
    fn a_parent_may_show_its_childs_time_late() {
        assert_eq!(total(&[&[(1, 0, 0), (2, 100, 0)], &[(1, 0, 0)], &[(1, 0, 110)]]), 10);
    }

    #[test]
    fn time_is_not_lost_with_a_child_that_nobody_waits_for() {
        let moments: [&[_]; 5] =
            [&[(1, 0, 0), (2, 100, 0)], &[(1, 0, 0), (2, 130, 0)], &[(1, 4, 0)], &[(1, 4, 0)], &[(1, 4, 9)]];
        assert_eq!(total(&moments), 43);
    }

    #[test]
    fn a_late_member_counts_from_the_start_of_the_run() {
        let stat =
            |user_ticks| Stat { pid: 2, own: Usage { user_ticks, ..Usage::default() }, ..Stat::default() };
        let mut counter = CpuCounter::default();
        assert_eq!(counter.update([stat(530)].iter(), &[stat(500)].into_iter().collect()).ticks(), 30);
    }
}
