//! Finds the periods in which no thread got a response.
//!
//! Each thread notes its own [`Gap`]s between responses, and reports them every second. Where the gaps of all
//! threads overlap, the server was silent.

use plimsoll_model::result::{Silence, Silences};
use serde::{Deserialize, Serialize};

use crate::clock::{MILLISECOND, NEVER, Nanos, seconds};

const SHORTEST: Nanos = Silences::SHORTEST_MS * MILLISECOND;

/// The time from one response to the next.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Gap {
    /// 0 before the first response.
    from: Nanos,
    /// `NEVER` if it had not ended when it was reported.
    to: Nanos,
    /// Since when requests have been in flight; `NEVER` if none is.
    waiting_since: Nanos,
    /// The requests in flight at its end, minus those that turned out not to have waited.
    held: u64,
    /// The part of it in which the thread did not run.
    paused: Nanos,
    /// Of the requests that waited in it and have been answered: their count, and the sum of their starts.
    released: (u64, f64),
}

impl Gap {
    fn overlap(&self, other: &Self) -> Option<Self> {
        let (from, to) = (self.from.max(other.from), self.to.min(other.to));
        // A thread whose users were all thinking has nothing to add.
        let waited =
            [self, other].into_iter().filter(|gap| gap.waiting_since.saturating_add(SHORTEST / 2) <= to);
        let none = Self { from, to, waiting_since: NEVER, held: 0, paused: 0, released: (0, 0.0) };
        (to.saturating_sub(from) >= SHORTEST).then(|| {
            waited.fold(none, |sum, gap| Self {
                waiting_since: sum.waiting_since.min(gap.waiting_since),
                held: sum.held + gap.held,
                paused: sum.paused.max(gap.paused),
                released: (sum.released.0 + gap.released.0, sum.released.1 + gap.released.1),
                ..sum
            })
        })
    }

    /// The silence that it is in the measured time, if it has ended and requests waited in it for long enough.
    pub(crate) fn silence(&self, warmup_ends: Nanos) -> Option<Silence> {
        let began = self.from.max(self.waiting_since).max(warmup_ends);
        let length = self.to.saturating_sub(began).saturating_sub(self.paused);
        let (released, starts) = self.released;
        (self.from > 0 && self.to != NEVER && length >= SHORTEST && released > 0).then(|| Silence {
            at: seconds(began - warmup_ends),
            ms: seconds(length) * 1e3,
            in_flight: self.held,
            waited_before_ms: (self.from as f64 - starts / released as f64).max(0.0) / 1e6,
        })
    }
}

/// What two threads' gaps of one second have in common. A thread has at most a dozen.
pub(crate) fn overlaps(ours: &[Gap], theirs: &[Gap]) -> Vec<Gap> {
    ours.iter().flat_map(|gap| theirs.iter().filter_map(|other| gap.overlap(other))).collect()
}

/// One thread's gaps.
#[derive(Default)]
pub(crate) struct Gaps {
    last_response: Nanos,
    /// The end of the last gap, in which a request that began before that has waited.
    notable_before: Nanos,
    /// Of the gap that has not ended.
    paused: Nanos,
    ended: Vec<Gap>,
}

impl Gaps {
    /// Whether a response needs [`Self::note`]. If not, it has been noted.
    #[inline]
    pub fn is_notable(&mut self, begun: Nanos, now: Nanos) -> bool {
        let is_notable = now >= self.last_response + SHORTEST || begun < self.notable_before;
        if !is_notable {
            self.last_response = now;
        }
        is_notable
    }

    /// `waiting` is since when requests have been in flight and how many are, this one included.
    #[cold]
    pub fn note(&mut self, begun: Nanos, once: bool, waiting: (Option<Nanos>, u64), now: Nanos) {
        if now >= self.last_response + SHORTEST {
            self.ended.push(Gap { to: now, ..self.open(waiting) });
        }
        if let Some(gap) = self.ended.last_mut().filter(|gap| begun < gap.to) {
            // Neither a slow login nor a request that was sent just now and answered at once was delayed by it.
            if once || gap.to - begun < SHORTEST / 2 {
                gap.held = gap.held.saturating_sub(1);
            } else {
                gap.released = (gap.released.0 + 1, gap.released.1 + begun as f64);
            }
        }
        self.notable_before = self.ended.last().map_or(0, |gap| gap.to);
        (self.last_response, self.paused) = (now, 0);
    }

    /// The thread did not run between these times, so a response that came then was not seen.
    pub fn note_pause(&mut self, from: Nanos, to: Nanos) {
        for gap in &mut self.ended {
            gap.paused += gap.to.min(to).saturating_sub(gap.from.max(from));
        }
        if to > self.last_response {
            self.paused += to - self.last_response.max(from);
            // The next response, which clears the pause, is then a notable one.
            self.notable_before = NEVER;
        }
    }

    /// The gaps since the last call, and the one that has not ended.
    pub fn take(&mut self, waiting: (Option<Nanos>, u64), warmup_ends: Nanos) -> Vec<Gap> {
        let mut gaps = std::mem::take(&mut self.ended);
        gaps.retain(|gap| gap.to > warmup_ends);
        gaps.push(self.open(waiting));
        gaps
    }

    fn open(&self, (since, in_flight): (Option<Nanos>, u64)) -> Gap {
        let waiting_since = since.filter(|_| in_flight > 0).unwrap_or(NEVER);
        let (from, paused) = (self.last_response, self.paused);
        Gap { from, to: NEVER, waiting_since, held: in_flight, paused, released: (0, 0.0) }
    }
}
