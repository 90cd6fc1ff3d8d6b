//! The latency samples over time, in a size that does not depend on the length of the run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::histogram::{Histogram, Packed};

const MAX_INTERVALS: usize = 64;

/// An interval of the measured time, with the samples of the requests that finished in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LatencyInterval {
    /// Its start, in seconds from the start of the measured time.
    pub at: f64,
    /// Its length.
    pub seconds: f64,
    pub latency: Packed,
}

impl LatencyInterval {
    /// Adds the next second. All intervals but the last have the same length, which doubles when there are too many.
    pub fn append(intervals: &mut Vec<Self>, at: f64, seconds: f64, latency: &Histogram) {
        let length = intervals.first().map_or(0.0, |first| first.seconds);
        match intervals.last_mut() {
            Some(last) if last.seconds < length => last.extend(seconds, latency),
            _ => intervals.push(Self { at, seconds, latency: latency.clone().into() }),
        }
        if intervals.len() > MAX_INTERVALS {
            let merged = |pair: &[Self]| {
                let mut both = pair[0].clone();
                pair[1..].iter().for_each(|next| both.extend(next.seconds, &next.latency.clone().into()));
                both
            };
            *intervals = intervals.chunks(2).map(merged).collect();
        }
    }

    fn extend(&mut self, seconds: f64, latency: &Histogram) {
        let mut all = Histogram::from(self.latency.clone());
        all.merge(latency);
        (self.seconds, self.latency) = (self.seconds + seconds, all.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_has_few_intervals_and_loses_no_sample() {
        let (mut intervals, mut second) = (Vec::new(), Histogram::default());
        second.record(50_000, 7);
        (0..301).for_each(|at| LatencyInterval::append(&mut intervals, at.into(), 1.0, &second));
        let shape =
            |each: &LatencyInterval| (each.at, each.seconds, Histogram::from(each.latency.clone()).count());
        let mut expected: Vec<_> = (0..37).map(|n| (f64::from(n) * 8.0, 8.0, 56)).collect();
        expected.push((296.0, 5.0, 35));
        assert_eq!(intervals.iter().map(shape).collect::<Vec<_>>(), expected);
    }
}
