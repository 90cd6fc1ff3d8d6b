//! When the load was highest.
//!
//! A mean over a whole ramp, or over another tool's start-up too, would hide what was saturated at the peak. So means
//! are scaled by their peak-to-mean ratio, which is 1 under a constant load.

use std::ops::Range;

use plimsoll_model::result::{Host, HostSample, Measurement, Second, ServerSide, Stack, Tier};

use super::load;
use super::numbers::mean;

#[derive(Debug)]
pub struct Peak {
    /// In seconds from the start. Empty under a constant load.
    periods: Vec<Range<f64>>,
    /// The peak-to-mean ratio of the load generator's CPU.
    pub generator_ratio: f64,
    /// The same for the bytes received.
    pub bytes_ratio: f64,
}

impl Peak {
    pub fn of_measurement(run: &Measurement) -> Self {
        let seconds = if load::is_staged(run) { load::peak_seconds(run) } else { Vec::new() };
        let periods: Vec<_> = seconds.iter().map(|second| second.at..second.at + second.seconds).collect();
        let ratio = |value: fn(&Second) -> Option<f64>| {
            peak_to_mean(&periods, run.series.iter().map(|s| (s.at + s.seconds / 2.0, value(s))))
        };
        Self {
            generator_ratio: ratio(|second| second.generator_cpu),
            bytes_ratio: ratio(|second| Some(second.bytes_received as f64 / second.seconds)),
            periods,
        }
    }

    /// Another tool's peak is the time in which it kept the server busy. It may take seconds to start.
    pub fn of_tool(server: ServerSide) -> Self {
        let periods = Vec::from_iter(server.front().and_then(|(host, _)| busy_period(host)));
        let samples = server.stack.and_then(Stack::generator_host).into_iter().flat_map(|host| &host.series);
        let generator_ratio =
            peak_to_mean(&periods, samples.map(|sample| (middle(sample), sample.generator)));
        Self { periods, generator_ratio, bytes_ratio: 1.0 }
    }

    /// `None` under a constant load.
    pub fn seconds(&self) -> Option<f64> {
        self.periods.iter().map(|period| period.end - period.start).reduce(|a, b| a + b)
    }

    /// The peak-to-mean ratio of a tier's CPU.
    pub fn tier_ratio(&self, host: &Host, tier: &Tier) -> f64 {
        let samples = host.series.iter().zip(&tier.series);
        peak_to_mean(&self.periods, samples.map(|(time, sample)| (middle(time), sample.cpu)))
    }
}

fn middle(sample: &HostSample) -> f64 {
    sample.at + sample.seconds / 2.0
}

/// Each sample is a time and a value.
fn peak_to_mean(periods: &[Range<f64>], samples: impl Iterator<Item = (f64, Option<f64>)>) -> f64 {
    let samples: Vec<_> = samples.filter_map(|(at, value)| Some((at, value?))).collect();
    let is_peak = |at: &f64| periods.iter().any(|period| period.contains(at));
    let at_peak = mean(samples.iter().filter(|(at, _)| is_peak(at)).map(|(_, value)| *value));
    let overall = mean(samples.iter().map(|(_, value)| *value)).filter(|overall| *overall > 0.0);
    at_peak.zip(overall).map_or(1.0, |(at_peak, overall)| at_peak / overall)
}

/// When a host's tiers were using CPU.
fn busy_period(host: &Host) -> Option<Range<f64>> {
    let used = |index: usize| host.tiers.iter().filter_map(|tier| tier.series.get(index)?.cpu).sum::<f64>();
    let peak = (0..host.series.len()).map(used).fold(0.0, f64::max);
    let above = |share: f64| {
        let mut busy = (0..host.series.len()).filter(|index| used(*index) >= share * peak);
        let first = busy.next()?;
        Some(first..=busy.next_back().unwrap_or(first))
    };
    // The samples in which the load starts and ends are only partly busy, and are left out.
    let (high, any) = (above(0.8)?, above(0.2)?);
    let first = (*high.start()).min(any.start() + 1);
    let last = (*high.end()).max(any.end().saturating_sub(1));
    Some(host.series[first].at..host.series[last].at + host.series[last].seconds)
}
