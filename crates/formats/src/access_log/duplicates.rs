//! Estimates the requests that are logged twice where [`super::overlap`] cannot prove it: in a pipe, in a filtered
//! copy, or in files that were joined. They may be the equal health checks of two servers, so they are only reported.

use std::collections::BTreeMap;
use std::hash::{BuildHasher as _, BuildHasherDefault, DefaultHasher};

const SAMPLE: usize = 4_096;
/// A step back in time of this many seconds is where another log was appended.
const MIN_STEP_BACK: f64 = 60.0;
/// With more such steps the lines are in no order, and equal ones may simply be of one second.
const MAX_STEPS: u32 = 100;
/// Fewer may be the equal lines on both sides of a rotation.
const MIN_DISTINCT: u64 = 3;

/// The lines with the lowest hashes. A line and its copy are either both among them, or neither is.
#[derive(Default)]
pub struct DuplicateLines {
    sample: BTreeMap<u64, Occurrence>,
    file: usize,
    steps_back: u32,
    last_seconds: f64,
}

struct Occurrence {
    /// The file, and how many steps back into it.
    first: (usize, u32),
    /// How often it is repeated in the file being read.
    repeats: u64,
}

impl DuplicateLines {
    pub fn add(&mut self, line: &str, seconds: f64) {
        self.steps_back =
            self.steps_back.saturating_add((seconds <= self.last_seconds - MIN_STEP_BACK).into());
        self.last_seconds = seconds;
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(line);
        if hash <= self.highest() {
            let here = (self.file, self.steps_back);
            let occurrence = self.sample.entry(hash).or_insert(Occurrence { first: here, repeats: 0 });
            occurrence.repeats += u64::from(occurrence.first != here);
            if self.sample.len() > SAMPLE {
                self.sample.pop_last();
            }
        }
    }

    fn highest(&self) -> u64 {
        let last = self.sample.last_key_value().filter(|_| self.sample.len() == SAMPLE);
        last.map_or(u64::MAX, |(hash, _)| *hash)
    }

    /// The file that this one has most lines in common with, which may be itself, and about how many.
    pub fn end_file(&mut self) -> Option<(usize, u64)> {
        let mut by_file = BTreeMap::<usize, (u64, u64)>::new();
        for occurrence in self.sample.values_mut().filter(|occurrence| occurrence.repeats > 0) {
            let (lines, distinct) = by_file.entry(occurrence.first.0).or_default();
            (*lines, *distinct) = (*lines + std::mem::take(&mut occurrence.repeats), *distinct + 1);
        }
        by_file.retain(|file, (_, distinct)| {
            *distinct >= MIN_DISTINCT && (*file != self.file || self.steps_back <= MAX_STEPS)
        });
        (self.file, self.steps_back, self.last_seconds) = (self.file + 1, 0, 0.0);
        let (file, (lines, _)) = by_file.into_iter().max_by_key(|(_, counts)| *counts)?;
        Some((file, (lines as f64 * u64::MAX as f64 / self.highest() as f64).round() as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_is_close_for_more_lines_than_the_sample_holds() {
        let mut shared = DuplicateLines::default();
        let mut read = |seconds: std::ops::Range<u32>| {
            seconds.for_each(|second| shared.add(&second.to_string(), second.into()));
            shared.end_file()
        };
        assert_eq!((read(0..40_000), read(40_000..50_000)), (None, None));
        let (file, lines) = read(10_000..30_000).unwrap();
        assert!(file == 0 && lines.abs_diff(20_000) < 2_000, "{lines}");
    }
}
