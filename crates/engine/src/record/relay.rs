//! Gathers a worker's reports for sending, so that a second of all its threads has one set of histograms.

use std::collections::BTreeMap;

use super::{Interval, Report, merge_parts};

pub struct Relay {
    running: usize,
    /// By second, those that not every thread has reported yet.
    held: BTreeMap<u64, Vec<Interval>>,
}

impl Relay {
    pub fn new(threads: usize) -> Self {
        Self { running: threads, held: BTreeMap::new() }
    }

    /// What is to be sent now. Each thread's reports keep their order.
    pub fn take(&mut self, report: Report) -> Vec<Report> {
        match report {
            Report::Second(interval) => {
                let index = interval.index;
                let second = self.held.entry(index).or_default();
                second.push(*interval);
                if second.len() < self.running { Vec::new() } else { self.release(index) }
            }
            Report::Ended(_) => {
                self.running -= 1;
                let mut reports = self.release(u64::MAX);
                reports.push(report);
                reports
            }
            _ => vec![report],
        }
    }

    /// All that is held of the seconds up to `last`.
    pub fn release(&mut self, last: u64) -> Vec<Report> {
        let merged = |(_, mut second): (u64, Vec<Interval>)| {
            if let [first, others @ ..] = &mut second[..] {
                for other in others {
                    first.tally.merge(&std::mem::take(&mut other.tally));
                    merge_parts(&mut first.monitored, &std::mem::take(&mut other.monitored));
                    first.metrics.merge(std::mem::take(&mut other.metrics));
                }
            }
            second.into_iter().map(|interval| Report::Second(Box::new(interval)))
        };
        self.held.extract_if(..=last, |_, _| true).flat_map(merged).collect()
    }
}
