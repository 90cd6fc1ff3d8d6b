//! The exact count of every second, whatever order the lines come in.

use std::collections::BTreeMap;

use jiff::Timestamp;
use plimsoll_model::Invalid;
use plimsoll_model::result::{Period, Rates};

const PAGE_SECONDS: i64 = 600;
/// A little over three years without a pause, in 100 MB.
const MAX_PAGES: usize = 160_000;
const MAX_PERIODS: u64 = 1_500;
const ROUND_PERIODS: [u64; 12] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1_800, 3_600, 21_600];
const DAY: u64 = 86_400;

/// A second takes one byte. Only those with 256 requests or more need an entry in `overflow` too.
#[derive(Debug, Default)]
pub struct Timeline {
    pages: BTreeMap<i64, Box<[u8; PAGE_SECONDS as usize]>>,
    overflow: BTreeMap<i64, u64>,
}

/// The greatest count so far and its time. In a tie, the first wins.
#[derive(Default, Clone, Copy)]
struct Peak {
    count: u64,
    at: i64,
}

impl Peak {
    fn update(&mut self, count: u64, at: i64) {
        if count > self.count {
            *self = Self { count, at };
        }
    }
}

impl Timeline {
    pub fn add(&mut self, second: i64) -> Result<(), Invalid> {
        let page = self.pages.entry(second.div_euclid(PAGE_SECONDS)).or_insert_with(|| Box::new([0; _]));
        let low = &mut page[second.rem_euclid(PAGE_SECONDS) as usize];
        // A second that has had a request never goes back to 0, so a scan of the pages finds them all.
        if *low == u8::MAX {
            *self.overflow.entry(second).or_default() += u64::from(std::mem::take(low));
        }
        *low += 1;
        if self.pages.len() > MAX_PAGES {
            let remedy = "choose a part of it with --from and --until";
            return Err(Invalid::new("the log has requests over more than three years", remedy));
        }
        Ok(())
    }

    /// The seconds that had a request, in order, with their counts.
    fn seconds(&self) -> impl DoubleEndedIterator<Item = (i64, u64)> {
        self.pages.iter().flat_map(move |(page, counts)| {
            counts.iter().enumerate().filter(|(_, low)| **low > 0).map(move |(at, low)| {
                let second = page * PAGE_SECONDS + at as i64;
                (second, u64::from(*low) + self.overflow.get(&second).unwrap_or(&0))
            })
        })
    }

    /// The time between one busy second and the next, if it is the same more often than not.
    fn regular_interval(&self) -> Option<u64> {
        let mut counts = BTreeMap::<u64, u64>::new();
        for ((before, _), (at, _)) in self.seconds().zip(self.seconds().skip(1)) {
            *counts.entry(at.abs_diff(before)).or_default() += 1;
        }
        let all: u64 = counts.values().sum();
        counts.into_iter().find(|(_, count)| *count > 1 && count * 2 > all).map(|(interval, _)| interval)
    }

    pub fn rates(&self) -> Rates {
        let (Some((first, _)), Some((last, _))) = (self.seconds().next(), self.seconds().next_back()) else {
            return Rates::default();
        };
        let seconds = last.abs_diff(first) + 1;
        // A period that is out of step with a regular interval would have one request at some times and two at others.
        let period_seconds = period_for(seconds).next_multiple_of(self.regular_interval().unwrap_or(1));
        let mut periods = vec![(0, 0); seconds.div_ceil(period_seconds) as usize];
        let [mut second, mut minute, mut silence, mut this_minute] = [Peak::default(); 4];
        let (mut total, mut before) = (0, first - 1);
        for (at, count) in self.seconds() {
            total += count;
            second.update(count, at);
            let minute_start = at - at.rem_euclid(60);
            let so_far = if this_minute.at == minute_start { this_minute.count } else { 0 };
            this_minute = Peak { count: so_far + count, at: minute_start };
            minute.update(this_minute.count, minute_start);
            silence.update(at.abs_diff(before) - 1, before + 1);
            before = at;
            let (sum, peak) = &mut periods[(at.abs_diff(first) / period_seconds) as usize];
            (*sum, *peak) = (*sum + count, count.max(*peak));
        }
        let mean_per_second = total as f64 / seconds as f64;
        // The last period ends at a request, however short it is. So its mean is that of a whole period up to there.
        let at_end = self.seconds().rev().take_while(|(at, _)| at.abs_diff(last) < period_seconds);
        if let Some((sum, _)) = periods.last_mut() {
            *sum = at_end.map(|(_, count)| count).sum();
        }
        let periods = periods.into_iter().map(|(sum, peak_per_second)| Period {
            mean_per_second: sum as f64 / period_seconds as f64,
            peak_per_second,
        });
        Rates {
            first_at: iso(first),
            last_at: iso(last),
            seconds,
            mean_per_second,
            peak_per_second: second.count,
            peak_second_at: iso(second.at),
            peak_per_minute: minute.count,
            peak_minute_at: iso(minute.at),
            peak_to_mean: second.count as f64 / mean_per_second,
            // A shorter log may hold no whole minute of the clock.
            peak_minute_to_mean: (seconds >= 120).then(|| minute.count as f64 / 60.0 / mean_per_second),
            longest_silence_seconds: silence.count,
            longest_silence_at: (silence.count > 0).then(|| iso(silence.at)),
            period_seconds,
            periods: periods.collect(),
        }
    }
}

fn period_for(span: u64) -> u64 {
    let shortest = span.div_ceil(MAX_PERIODS);
    ROUND_PERIODS.into_iter().find(|period| *period >= shortest).unwrap_or(shortest.next_multiple_of(DAY))
}

fn iso(second: i64) -> String {
    Timestamp::from_second(second).map_or_else(|_| second.to_string(), |time| time.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_plain_counting_in_any_order() {
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            let span = random.choice([1, 50, 700, 100_000, 90_000_000]).unwrap();
            let mut times: Vec<i64> = (0..2_000).map(|_| random.i64(-span..span)).collect();
            times.extend(vec![times[0]; random.choice([0, 254, 255, 256, 1_000]).unwrap()]);
            random.shuffle(&mut times);
            let mut timeline = Timeline::default();
            times.iter().for_each(|time| timeline.add(*time).unwrap());
            let rates = timeline.rates();

            times.sort_unstable();
            let busiest = |unit: i64| {
                let runs = times.chunk_by(|a, b| a.div_euclid(unit) == b.div_euclid(unit));
                let run = runs.rev().max_by_key(|run| run.len()).unwrap();
                (run.len() as u64, iso(run[0].div_euclid(unit) * unit))
            };
            assert_eq!((rates.peak_per_second, rates.peak_second_at), busiest(1));
            assert_eq!((rates.peak_per_minute, rates.peak_minute_at), busiest(60));
            let gap = times.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
            assert_eq!(rates.longest_silence_seconds as i64, gap - 1);
            assert_eq!((rates.mean_per_second * rates.seconds as f64).round() as usize, times.len());
            assert!(rates.periods.len() <= 1_500);
            assert_eq!(
                rates.periods.iter().map(|period| period.peak_per_second).max(),
                Some(rates.peak_per_second)
            );
        }
    }

    #[test]
    fn even_traffic_has_the_same_mean_in_every_period() {
        for (interval, count) in [(1, 1_501), (7, 5_000), (45, 10), (3_600, 84), (5_400, 3_001), (86_400, 30)]
        {
            let mut timeline = Timeline::default();
            (0..count).for_each(|n| timeline.add(300 + n * interval).unwrap());
            let periods = timeline.rates().periods;
            let is_even = |period: &Period| (period.mean_per_second * interval as f64 - 1.0).abs() < 1e-9;
            assert!(periods.len() > 1 && periods.iter().all(is_even), "every {interval} s: {periods:?}");
        }
    }

    #[test]
    fn a_last_period_of_one_second_is_not_a_spike() {
        let mut timeline = Timeline::default();
        [0, 700, 31_000, 40_000, 86_400].into_iter().for_each(|second| timeline.add(second).unwrap());
        let rates = timeline.rates();
        assert_eq!((rates.period_seconds, rates.periods.last()), (60, rates.periods.first()));
    }
}
