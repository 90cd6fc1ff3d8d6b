//! Maps values to positions, and chooses round values for the ticks.

use super::Unit;

/// Values that differ by more than this factor cannot all be read from a linear scale.
const WIDE_SPAN: f64 = 30.0;
/// No measurement is outside these, and within them no sum or product here can overflow.
const MAX_VALUE: f64 = 1e15;
const MIN_VALUE: f64 = 1e-9;
/// The steps of a time axis, in seconds.
const CLOCK_STEPS: [f64; 16] =
    [1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 900., 1_800., 3_600., 10_800., 21_600., 43_200.];
const DAY: f64 = 86_400.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spacing {
    /// Linear, from zero to a round value.
    Linear,
    /// Linear, from the minimum to the maximum.
    Exact,
    /// Logarithmic where the values span decades, and else linear.
    Fitted,
    /// Logarithmic, a little wider than the values.
    Log,
}

pub(super) struct Scale {
    low: f64,
    high: f64,
    pub is_log: bool,
    pub ticks: Vec<f64>,
}

impl Scale {
    /// `room` is about how many steps between ticks there is room for.
    pub fn new(values: impl IntoIterator<Item = f64>, spacing: Spacing, unit: Unit, room: f64) -> Self {
        let values: Vec<f64> = values.into_iter().filter(|value| value.abs() < MAX_VALUE).collect();
        let min = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
        let max = values.iter().copied().reduce(f64::max).unwrap_or(0.0);
        let min_positive = values.iter().copied().filter(|value| *value > MIN_VALUE).reduce(f64::min);
        match (spacing, min_positive) {
            (Spacing::Fitted, Some(min)) if max / min > WIDE_SPAN => {
                Self::log(round_log(min * 0.8, f64::le), round_log(max, f64::ge), room)
            }
            (Spacing::Log, Some(min)) => {
                let margin = (max / min).powf(0.03).max(1.02);
                Self::log(min / margin, max * margin, room)
            }
            (Spacing::Exact, _) if max - min > MIN_VALUE => Self::linear(min, max, unit, room),
            _ => {
                let max = if max > MIN_VALUE { max } else { 1.0 };
                let step = step(max / room, unit);
                // A line that lies on a round value but for its noise may stand a little above the last tick.
                Self::with_step(0.0, ((max / step - 0.08).ceil() * step).max(max), step)
            }
        }
    }

    fn linear(low: f64, high: f64, unit: Unit, room: f64) -> Self {
        Self::with_step(low, high, step((high - low) / room, unit))
    }

    fn with_step(low: f64, high: f64, step: f64) -> Self {
        let (first, last) = ((low / step - 1e-6).ceil() as i64, (high / step + 1e-6).floor() as i64);
        Self { low, high, is_log: false, ticks: (first..=last).take(50).map(|n| n as f64 * step).collect() }
    }

    fn log(low: f64, high: f64, room: f64) -> Self {
        let within = |digits: &[f64]| -> Vec<f64> {
            round_numbers(digits).filter(|tick| (low * 0.999..=high * 1.001).contains(tick)).collect()
        };
        let choices = [within(&[1.0, 2.0, 5.0]), within(&[1.0, 3.0]), within(&[1.0])];
        let ticks = match choices.iter().find(|ticks| ticks.len() as f64 <= room + 2.0) {
            _ if choices[0].len() < 3 => Self::linear(low, high, Unit::Count, room).ticks,
            Some(ticks) => ticks.clone(),
            None => {
                choices[2].iter().copied().step_by((choices[2].len() as f64 / room).ceil() as usize).collect()
            }
        };
        Self { low, high, is_log: true, ticks }
    }

    /// From 0 at the low end to 1 at the high end. What is off the scale is put at its end.
    pub fn position(&self, value: f64) -> f64 {
        let value = value.max(self.low).min(self.high);
        if self.is_log {
            (value / self.low).ln() / (self.high / self.low).ln()
        } else {
            (value - self.low) / (self.high - self.low)
        }
    }
}

/// The smallest round step that is at least `rough`.
fn step(rough: f64, unit: Unit) -> f64 {
    let round =
        |rough: f64| round_numbers(&[1.0, 2.0, 2.5, 5.0]).find(|step| *step >= rough).unwrap_or(rough);
    match unit {
        Unit::Elapsed if rough <= 0.2 => round(rough),
        Unit::Elapsed | Unit::Clock => {
            CLOCK_STEPS.into_iter().find(|step| *step >= rough).unwrap_or(round(rough / DAY).ceil() * DAY)
        }
        _ => round(rough),
    }
}

fn round_numbers(digits: &[f64]) -> impl DoubleEndedIterator<Item = f64> {
    (-12..=16).flat_map(move |power| digits.iter().map(move |digit| digit * 10f64.powi(power)))
}

/// The nearest of 1, 2, 5, 10… on the `side` of the value.
fn round_log(value: f64, side: fn(&f64, &f64) -> bool) -> f64 {
    let nearer = |a: &f64, b: &f64| (a - value).abs().total_cmp(&(b - value).abs());
    round_numbers(&[1.0, 2.0, 5.0]).filter(|round| side(round, &value)).min_by(nearer).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(values: &[f64], spacing: Spacing, unit: Unit) -> Vec<f64> {
        Scale::new(values.iter().copied(), spacing, unit, 4.0).ticks
    }

    #[test]
    fn a_linear_scale_starts_at_zero_and_holds_every_value() {
        assert_eq!(ticks(&[700.0, 930.0], Spacing::Fitted, Unit::Count), [0., 250., 500., 750., 1000.]);
        assert_eq!(ticks(&[0.0, 3_600.0], Spacing::Exact, Unit::Elapsed), [0., 900., 1800., 2700., 3600.]);
    }

    #[test]
    fn values_that_span_decades_get_a_log_scale() {
        assert_eq!(ticks(&[3.0, 17_538.0], Spacing::Fitted, Unit::Count), [10., 100., 1_000., 10_000.]);
    }

    #[test]
    fn any_values_have_a_position() {
        for values in
            [&[][..], &[0.0], &[-4.0], &[5.0, 5.0], &[1e-300, 1e300], &[f64::NAN], &[1e14, 1e14 + 1.0]]
        {
            for spacing in [Spacing::Linear, Spacing::Exact, Spacing::Fitted, Spacing::Log] {
                let scale = Scale::new(values.iter().copied(), spacing, Unit::Millis, 4.0);
                let placed = |value: &f64| (0.0..=1.0).contains(&scale.position(*value));
                assert!(values.iter().chain(&scale.ticks).all(placed), "{values:?} {spacing:?}");
            }
        }
    }
}
