//! Ratios with intervals, and percentiles.

/// A ratio and its 95% interval.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// The mean of `ours` over the mean of `theirs`, where both hold one rate for each cycle. The interval comes
    /// from how far each cycle deviates from that ratio, so drift that both shared does not widen it.
    pub fn paired(ours: &[f64], theirs: &[f64]) -> Self {
        let cycles = ours.len() as f64;
        let their_sum: f64 = theirs.iter().sum();
        let value = ours.iter().sum::<f64>() / their_sum;
        let residuals: f64 = ours.iter().zip(theirs).map(|(our, their)| (our - value * their).powi(2)).sum();
        let standard_error = (residuals / (cycles - 1.0) * cycles).sqrt() / their_sum;
        let margin = student_t(cycles - 1.0) * standard_error;
        Self { value, low: value - margin, high: value + margin }
    }
}

/// The 97.5th percentile of Student's t, by the first terms of its series: within 1% from 4 degrees of freedom up.
fn student_t(freedom: f64) -> f64 {
    1.96 + 2.372 / freedom + 2.823 / freedom.powi(2) + 2.556 / freedom.powi(3)
}

/// Percentiles by nearest rank. There must be at least one value.
pub fn percentiles<const N: usize>(mut values: Vec<f64>, percents: [f64; N]) -> [f64; N] {
    values.sort_by(f64::total_cmp);
    percents
        .map(|percent| values[((percent * values.len() as f64 / 100.0).ceil() as usize).saturating_sub(1)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_values_of_the_sample() {
        let values = (1..=200).rev().map(f64::from).collect();
        assert_eq!(percentiles(values, [0.0, 50.0, 99.0, 100.0]), [1.0, 100.0, 198.0, 200.0]);
        assert_eq!(percentiles(vec![7.0], [0.0, 99.0]), [7.0, 7.0]);
    }

    #[test]
    fn shared_drift_does_not_widen_the_interval() {
        let theirs = [100.0, 60.0, 140.0, 80.0, 120.0];
        let ratio = Ratio::paired(&theirs.map(|rate| rate * 1.25), &theirs);
        assert_eq!((ratio.low, ratio.value, ratio.high), (1.25, 1.25, 1.25));
    }

    #[test]
    fn the_interval_holds_the_true_ratio_as_often_as_it_says() {
        let mut random = fastrand::Rng::with_seed(1);
        for cycles in [5, 9, 24] {
            let mut rates =
                |mean: f64| (0..cycles).map(|_| mean * (0.8 + 0.4 * random.f64())).collect::<Vec<_>>();
            let ratios = (0..2_000).map(|_| Ratio::paired(&rates(120.0), &rates(100.0)));
            let held = ratios.filter(|ratio| (ratio.low..=ratio.high).contains(&1.2)).count();
            assert!((1_860..=1_940).contains(&held), "{held} of 2,000 with {cycles} cycles");
        }
    }
}
