//! The time series of a machine and its tiers, in bounded space.

use plimsoll_model::result::{HostSample, TierSample};

use crate::stats::{rounded, sum_of};

const MAX_ROWS: usize = 600;

#[derive(Debug, Clone)]
pub struct Row {
    pub host: HostSample,
    /// Shorter than the list of tiers if some were found later.
    pub tiers: Vec<TierSample>,
}

pub struct Series {
    pub rows: Vec<Row>,
    /// How long a row should be. It doubles whenever there are too many rows.
    seconds: f64,
}

impl Series {
    pub fn new() -> Self {
        Self { rows: Vec::new(), seconds: 1.0 }
    }

    pub fn push(&mut self, row: Row) {
        // CPU time comes in ticks of 10 ms, which is too coarse for a short last row.
        match self.rows.last_mut() {
            Some(last) if last.host.seconds < self.seconds - 0.5 || row.host.seconds < 0.5 => last.merge(row),
            _ => self.rows.push(row),
        }
        if self.rows.len() > MAX_ROWS {
            self.seconds *= 2.0;
            std::mem::take(&mut self.rows).into_iter().for_each(|row| self.push(row));
        }
    }
}

impl Row {
    fn merge(&mut self, next: Self) {
        let (own, later) = (&mut self.host, next.host);
        let weight = later.seconds / (own.seconds + later.seconds).max(f64::MIN_POSITIVE);
        let blend = |one: &mut Option<f64>, other: Option<f64>| {
            *one =
                one.zip(other).map(|(one, other)| rounded(one + (other - one) * weight)).or(*one).or(other);
        };
        own.seconds = rounded(own.seconds + later.seconds);
        blend(&mut own.busy, later.busy);
        blend(&mut own.steal, later.steal);
        blend(&mut own.iowait, later.iowait);
        blend(&mut own.generator, later.generator);
        blend(&mut own.frequency_mhz, later.frequency_mhz);
        blend(&mut own.temperature_celsius, later.temperature_celsius);
        own.available_bytes = own.available_bytes.into_iter().chain(later.available_bytes).min();
        own.network_bytes = sum_of([own.network_bytes, later.network_bytes]);
        self.tiers.resize_with(next.tiers.len().max(self.tiers.len()), TierSample::default);
        for (own, later) in self.tiers.iter_mut().zip(next.tiers) {
            blend(&mut own.cpu, later.cpu);
            own.processes = own.processes.max(later.processes);
            own.queue = own.queue.max(later.queue);
            own.descriptors = own.descriptors.max(later.descriptors);
            own.pss_bytes = own.pss_bytes.max(later.pss_bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_its_totals_and_its_peaks_in_few_rows() {
        let mut series = Series::new();
        for second in 0..36_000_u32 {
            let host = HostSample {
                at: second.into(),
                seconds: 1.0,
                busy: Some(f64::from(second % 2)),
                network_bytes: Some(10),
                ..HostSample::default()
            };
            let tier = TierSample { queue: Some(u64::from(second == 20_000) * 77), ..TierSample::default() };
            series.push(Row { host, tiers: vec![tier; usize::from(second > 5)] });
        }
        let rows = &series.rows;
        assert!((MAX_ROWS / 2..=MAX_ROWS).contains(&rows.len()));
        assert!(rows.windows(2).all(|pair| pair[0].host.at + pair[0].host.seconds == pair[1].host.at));
        assert!(rows.iter().all(|row| (row.host.busy.unwrap() - 0.5).abs() < 0.01));
        assert_eq!(sum_of(rows.iter().map(|row| row.host.network_bytes)), Some(360_000));
        assert_eq!(rows.iter().filter_map(|row| row.tiers[0].queue).max(), Some(77));
    }
}
