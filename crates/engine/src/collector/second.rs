//! One second of the run, as far as the threads have reported it.

use plimsoll_model::requirement::Totals;
use plimsoll_model::result::{Second, Silence};

use super::threads::share_of;
use crate::clock::{Nanos, seconds};
use crate::report::{Gap, Interval, gaps};

#[derive(Default)]
pub(super) struct OpenSecond {
    /// The sum of the threads' stats, monitored totals and gauges.
    pub sum: Interval,
    /// Those that all threads so far have in common.
    gaps: Option<Vec<Gap>>,
    busiest_cpu: Option<Nanos>,
}

impl OpenSecond {
    pub fn add(&mut self, interval: &mut Interval) {
        self.sum.absorb(interval);
        self.sum.gauges += interval.gauges;
        let common = self.gaps.as_ref().map(|common| gaps::overlaps(common, &interval.gaps));
        self.gaps = Some(common.unwrap_or_else(|| interval.gaps.clone()));
        self.busiest_cpu = self.busiest_cpu.max(interval.cpu.map(|cpu| cpu.running));
    }

    pub fn silences(&self, warmup_ends: Nanos) -> impl Iterator<Item = Silence> {
        self.gaps.iter().flatten().filter_map(move |gap| gap.silence(warmup_ends))
    }

    /// Its entry in the result's series, and the totals that requirements judge.
    pub fn summary(&self, index: u64, length: Nanos) -> (Second, Totals) {
        let Interval { stats, gauges, .. } = &self.sum;
        let latency = &stats.histograms.latency;
        let second = Second {
            at: index as f64,
            seconds: seconds(length),
            sent: stats.requests.sent,
            ok: stats.requests.ok + stats.late_ok,
            failed: stats.requests.failed,
            in_flight: gauges.in_flight,
            backlog: gauges.backlog,
            connections: gauges.connections,
            users: gauges.users,
            bytes_received: stats.bytes.received,
            min_ms: latency.min_ms(),
            p50_ms: latency.percentile_ms(50.0),
            p90_ms: latency.percentile_ms(90.0),
            p99_ms: latency.percentile_ms(99.0),
            max_ms: latency.max_ms(),
            generator_cpu: self.busiest_cpu.and_then(|cpu| share_of(cpu, length)),
        };
        let requests = Totals {
            seconds: second.seconds,
            in_flight: gauges.in_flight,
            ok: second.ok,
            failed: second.failed,
            statuses: stats.statuses(),
            bytes: second.bytes_received,
            users: gauges.users,
            ..Totals::of_times(&stats.histograms)
        };
        (second, requests)
    }
}
