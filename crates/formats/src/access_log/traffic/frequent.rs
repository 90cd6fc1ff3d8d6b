//! The most frequent of very many keys, in fixed memory.
//!
//! When the table is full its rarer half is forgotten. A key that comes later may have been among those, so it
//! carries the most that it can have lost. That is never more than 1 in `KEPT` of all that was counted.

use std::collections::HashMap;

const KEPT: usize = 7_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count {
    pub seen: u64,
    pub missed_at_most: u64,
}

impl Count {
    pub fn at_most(self) -> u64 {
        self.seen + self.missed_at_most
    }
}

#[derive(Debug, Default)]
pub struct Frequent {
    counts: HashMap<Box<str>, Count>,
    /// No forgotten key came more often than this.
    forgotten_at_most: u64,
}

impl Frequent {
    pub fn add(&mut self, key: &str) {
        if let Some(count) = self.counts.get_mut(key) {
            count.seen += 1;
            return;
        }
        if self.counts.len() == 2 * KEPT {
            let mut bounds: Vec<u64> = self.counts.values().map(|count| count.at_most()).collect();
            self.forgotten_at_most = *bounds.select_nth_unstable(KEPT).1;
            self.counts.retain(|_, count| count.at_most() > self.forgotten_at_most);
        }
        self.counts.insert(key.into(), Count { seen: 1, missed_at_most: self.forgotten_at_most });
    }

    /// Most seen first.
    pub fn ranked(self) -> Vec<(Box<str>, Count)> {
        let mut ranked: Vec<_> = self.counts.into_iter().collect();
        ranked.sort_unstable_by(|(a, of_a), (b, of_b)| of_b.seen.cmp(&of_a.seen).then_with(|| a.cmp(b)));
        ranked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_truth_is_within_the_bounds_and_the_common_keys_are_found() {
        let (mut frequent, mut truth) = (Frequent::default(), HashMap::<String, u64>::new());
        let (mut random, total) = (fastrand::Rng::with_seed(4), 200_000);
        for at in 0..total {
            let key = match random.u8(..10) {
                0 => "early".to_owned(),
                1 if at > total / 2 => "late".to_owned(),
                2..5 => format!("warm{}", random.u32(..20_000)),
                _ => format!("once{at}"),
            };
            frequent.add(&key);
            *truth.entry(key).or_default() += 1;
        }
        let ranked = frequent.ranked();
        assert!(ranked.len() <= 2 * KEPT && truth.len() > 10 * KEPT);
        assert_eq!((&*ranked[0].0, ranked[0].1.missed_at_most, &*ranked[1].0), ("early", 0, "late"));
        for (key, count) in ranked {
            assert!((count.seen..=count.at_most()).contains(&truth[&*key]), "{key}");
            assert!(count.missed_at_most <= total / KEPT as u64);
        }
    }
}
