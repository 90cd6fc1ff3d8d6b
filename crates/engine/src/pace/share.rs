//! One thread's part of the load.

/// Users, arrivals and counts are numbered for the whole run and dealt to lanes, one lane for each connection;
/// the lanes are dealt to the threads. So the totals are exact, the threads' schedules interleave, and each thread's
/// work is in proportion to its connections.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Share {
    thread: u64,
    threads: u64,
    lanes: u64,
}

impl Share {
    /// There must be a lane for each thread.
    pub fn new(thread: u32, threads: u32, lanes: u32) -> Self {
        assert!(thread < threads && threads <= lanes);
        Self { thread: thread.into(), threads: threads.into(), lanes: lanes.into() }
    }

    /// A thread's share of one load. A load with fewer lanes than there are threads is left to the first threads.
    pub fn of_load(thread: u32, threads: u32, lanes: u32) -> Option<Self> {
        (thread < lanes).then(|| Self::new(thread, threads.min(lanes), lanes))
    }

    pub fn own_lanes(self) -> u64 {
        self.lanes_below(self.lanes)
    }

    pub fn fraction(self) -> f64 {
        self.own_lanes() as f64 / self.lanes as f64
    }

    /// How many of the numbers below `total` are this thread's.
    pub fn of(self, total: u64) -> u64 {
        total / self.lanes * self.own_lanes() + self.lanes_below(total % self.lanes)
    }

    /// This thread's number at `index`.
    pub fn nth(self, index: u64) -> u64 {
        let own = self.own_lanes();
        index / own * self.lanes + index % own * self.threads + self.thread
    }

    /// The number, from 1, of this thread's user of this `rank`, where each lane has so many `seats`.
    pub fn member(self, rank: u64, seats: u64) -> u64 {
        self.nth(rank / seats) * seats + rank % seats + 1
    }

    /// This thread's part of `total` items that go in batches, the first of which has the number `first`.
    pub fn of_batches(self, total: u64, batch: u64, first: u64) -> u64 {
        let between = |from, to| self.of(first + to) - self.of(first + from);
        let whole = total / batch;
        between(0, whole) * batch + between(whole, whole + 1) * (total % batch)
    }

    fn lanes_below(self, lane: u64) -> u64 {
        lane.saturating_sub(self.thread).div_ceil(self.threads)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_belongs_to_exactly_one_thread() {
        for (threads, lanes) in [(1, 1), (3, 3), (3, 7), (12, 400)] {
            let shares = || (0..threads).map(|thread| Share::new(thread, threads, lanes));
            let mut numbers: Vec<u64> =
                shares().flat_map(|share| (0..share.of(1_000)).map(move |i| share.nth(i))).collect();
            numbers.sort_unstable();
            assert_eq!(numbers, (0..1_000).collect::<Vec<_>>());
            assert_eq!(shares().map(|share| share.of_batches(1_001, 16, 5)).sum::<u64>(), 1_001);
        }
    }
}
