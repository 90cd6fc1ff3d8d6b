//! Waits before a turn until the machines are idle and cool again.

use std::time::{Duration, Instant};

use plimsoll_model::result::{Cooldown, IdleSample};
use plimsoll_study::StopReason;
use plimsoll_study::cooldown::IdleBaselines;

/// The kernel counts CPU time in hundredths of a second, so a shorter sample would be too coarse.
pub(super) const SAMPLE_TIME: Duration = Duration::from_millis(250);

/// Samples until every machine is idle or `timeout` has passed. `waiting` is told the reason for each further sample.
pub(super) fn wait(
    baselines: &mut IdleBaselines,
    timeout: Duration,
    mut sample: impl FnMut() -> Result<Vec<IdleSample>, StopReason>,
    mut waiting: impl FnMut(&str),
) -> Result<Cooldown, StopReason> {
    let began = Instant::now();
    loop {
        let samples = sample()?;
        match baselines.busy_reason(&samples) {
            Some(reason) if began.elapsed() < timeout => waiting(&reason),
            unrest => {
                if unrest.is_some() {
                    baselines.accept_as_normal(&samples);
                }
                return Ok(Cooldown { seconds: began.elapsed().as_secs_f64(), unrest });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many samples a wait takes, and whether it timed out.
    fn samples(baselines: &mut IdleBaselines, timeout: Duration, busy_cores: &[f64]) -> (usize, bool) {
        let mut left = busy_cores.iter();
        let sample =
            || Ok(vec![IdleSample { other_cores: Some(*left.next().unwrap()), ..IdleSample::default() }]);
        let timed_out = wait(baselines, timeout, sample, |_| {}).unwrap().unrest.is_some();
        (busy_cores.len() - left.len(), timed_out)
    }

    #[test]
    fn it_ends_at_the_first_idle_sample_or_when_time_runs_out() {
        let baselines = &mut IdleBaselines::default();
        assert_eq!(samples(baselines, Duration::MAX, &[1.0, 0.6, 0.1, 0.0]), (3, false));
        assert_eq!(samples(baselines, Duration::ZERO, &[1.0, 0.0]), (1, true));
        assert_eq!(samples(baselines, Duration::MAX, &[1.0, 0.0]), (1, false));
    }
}
