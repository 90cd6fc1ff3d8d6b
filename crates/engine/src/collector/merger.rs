//! Merges the reports of a worker's threads, so that it sends one set of histograms per second.

use std::collections::BTreeMap;

use crate::report::{Interval, Report};

pub struct ReportMerger {
    running: usize,
    /// By second, those that not every thread has reported yet.
    held: BTreeMap<u64, Vec<Interval>>,
}

impl ReportMerger {
    pub fn new(threads: usize) -> Self {
        Self { running: threads, held: BTreeMap::new() }
    }

    /// Returns the reports that are ready to send. Each thread's reports keep their order.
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

    /// Returns the held seconds up to `last`, complete or not.
    pub fn release(&mut self, last: u64) -> Vec<Report> {
        let merged = |(_, mut second): (u64, Vec<Interval>)| {
            if let [first, others @ ..] = &mut second[..] {
                others.iter_mut().for_each(|other| first.absorb(other));
            }
            second.into_iter().map(|interval| Report::Second(Box::new(interval)))
        };
        self.held.extract_if(..=last, |_, _| true).flat_map(merged).collect()
    }
}
