//! Which scenario each iteration is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Takes scenarios in turn, each as often as its weight says and spread evenly, so that even a short run has the
/// right mix. A scenario's turns come `1 / weight` apart on a line that all share.
#[derive(Debug, Clone)]
pub(crate) struct Mix {
    /// Each scenario's index and weight, and the number of its next turn.
    entries: Vec<(usize, f64, f64)>,
    /// Each entry's next place on the line, as the bits of a positive number, which sort as the number does.
    turns: BinaryHeap<Reverse<(u64, usize)>>,
}

impl Mix {
    pub fn new(weights: &[(usize, f64)]) -> Self {
        // Staggered, or scenarios of one weight would all come together.
        let stagger = |index: usize| (index as f64 + 0.5) / weights.len() as f64;
        let entries: Vec<_> = weights
            .iter()
            .enumerate()
            .map(|(index, &(scenario, weight))| (scenario, weight, stagger(index)))
            .collect();
        let turns = entries
            .iter()
            .enumerate()
            .map(|(index, (_, weight, turn))| Reverse(((turn / weight).to_bits(), index)));
        Self { turns: turns.collect(), entries }
    }

    #[inline]
    pub fn next(&mut self) -> usize {
        if let [(only, ..)] = self.entries[..] {
            return only;
        }
        let Some(mut first) = self.turns.peek_mut() else { return 0 };
        let Reverse((place, index)) = &mut *first;
        let (scenario, weight, turn) = &mut self.entries[*index];
        *turn += 1.0;
        *place = (*turn / *weight).to_bits();
        *scenario
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_round_has_the_exact_mix() {
        let mut mix = Mix::new(&[(4, 7.0), (5, 2.0), (6, 1.0), (7, 0.0)]);
        for _ in 0..100 {
            let round: Vec<usize> = (0..10).map(|_| mix.next()).collect();
            assert_eq!(
                [4, 5, 6].map(|scenario| round.iter().filter(|taken| **taken == scenario).count()),
                [7, 2, 1]
            );
        }
    }
}
