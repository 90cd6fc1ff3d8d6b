//! A ratio with its 95% confidence interval. It works on logarithms, because the noise is multiplicative.

use plimsoll_model::result::{Outcome, Ratio};

use crate::statistics::{Summary, t_95};

/// An interval within this share of 1 means `same`.
const SAME: f64 = 0.03;
/// No estimate of repeats goes above this.
const MAX_REPEATS: f64 = 10_000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Better {
    Higher,
    Lower,
}

/// The logarithm of a ratio.
struct Estimate {
    mean: f64,
    /// Half the width of its 95% interval.
    margin: Option<f64>,
    /// The variance that one run of each side would give it.
    variance: f64,
    repeats: f64,
}

/// From pairs of (variant, baseline) that were each measured in one round, so that drift cancels. The variance of
/// a pair is taken to be at least `min_variance`.
pub fn paired(pairs: &[(f64, f64)], min_variance: f64, better: Better) -> Ratio {
    let Some(logs) = Summary::of(pairs.iter().map(|(variant, baseline)| (variant / baseline).ln())) else {
        return Ratio::default();
    };
    let logs = Summary { variance: logs.variance.map(|variance| variance.max(min_variance)), ..logs };
    let variance = logs.variance.unwrap_or(0.0);
    ratio(&Estimate { mean: logs.mean, margin: logs.margin(), variance, repeats: logs.count }, better)
}

/// From runs that have no pairing: Welch's interval. A side with one run uses the other's variance, and if both
/// have one, the standard deviation between runs is taken to be `noise`.
pub fn unpaired(variant: &[f64], baseline: &[f64], min_variance: f64, noise: f64, better: Better) -> Ratio {
    let logs = |values: &[f64]| Summary::of(values.iter().map(|value| value.ln()));
    let Some((a, b)) = logs(variant).zip(logs(baseline)) else { return Ratio::default() };
    let floor = |variance: f64| variance.max(min_variance / 2.0).max(1e-12);
    let (of_a, of_b, t) = match (a.variance.map(floor), b.variance.map(floor)) {
        (Some(of_a), Some(of_b)) => {
            let (x, y) = (of_a / a.count, of_b / b.count);
            (of_a, of_b, t_95((x + y).powi(2) / (x * x / (a.count - 1.0) + y * y / (b.count - 1.0))))
        }
        (Some(known), None) | (None, Some(known)) => (known, known, t_95(a.count.max(b.count) - 1.0)),
        (None, None) => (floor(noise * noise), floor(noise * noise), 1.96),
    };
    let margin = Some(t * (of_a / a.count + of_b / b.count).sqrt());
    ratio(
        &Estimate { mean: a.mean - b.mean, margin, variance: of_a + of_b, repeats: a.count.min(b.count) },
        better,
    )
}

fn ratio(estimate: &Estimate, better: Better) -> Ratio {
    let ratio = Some(estimate.mean.exp());
    let Some(margin) = estimate.margin else { return Ratio { ratio, ..Ratio::default() } };
    let (low, high) = ((estimate.mean - margin).exp(), (estimate.mean + margin).exp());
    let outcome = if low >= 1.0 - SAME && high <= 1.0 + SAME {
        Outcome::Same
    } else if low <= 1.0 && high >= 1.0 {
        Outcome::Unclear
    } else if (low > 1.0) == (better == Better::Higher) {
        Outcome::Faster
    } else {
        Outcome::Slower
    };
    let repeats_needed = (outcome == Outcome::Unclear).then(|| repeats_needed(estimate));
    Ratio { ratio, low: Some(low), high: Some(high), outcome, repeats_needed }
}

/// The repeats at which, with the same mean and spread, the interval would exclude 1 or fit within ±3%.
fn repeats_needed(estimate: &Estimate) -> u32 {
    let wanted = estimate.mean.abs().max(SAME - estimate.mean.abs());
    let needed_with = |t: f64| (estimate.variance * (t / wanted).powi(2)).ceil();
    let mut repeats = needed_with(1.96).max(estimate.repeats + 1.0).min(MAX_REPEATS);
    while repeats < 100.0 && needed_with(t_95(repeats - 1.0)) > repeats {
        repeats += 1.0;
    }
    repeats as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(ratios: &[f64], better: Better) -> Ratio {
        paired(&ratios.iter().map(|ratio| (ratio * 7.0, 7.0)).collect::<Vec<_>>(), 0.0, better)
    }

    #[test]
    fn names_each_outcome() {
        assert_eq!(of(&[1.01, 1.011, 1.012], Better::Higher).outcome, Outcome::Same);
        assert_eq!(of(&[1.2, 1.25, 1.22], Better::Higher).outcome, Outcome::Faster);
        assert_eq!(of(&[1.2, 1.25, 1.22], Better::Lower).outcome, Outcome::Slower);
        assert_eq!(of(&[0.9, 1.25, 1.1], Better::Higher).outcome, Outcome::Unclear);
    }

    #[test]
    fn one_pair_has_no_interval() {
        let ratio = of(&[2.0], Better::Higher);
        assert_eq!((ratio.ratio, ratio.low, ratio.outcome), (Some(2.0), None, Outcome::Unclear));
    }

    #[test]
    fn the_repeats_named_would_settle_it() {
        let needed = of(&[0.95, 1.25, 0.95, 1.25], Better::Higher).repeats_needed.unwrap() as usize;
        let with = |repeats| of(&[0.95, 1.25].repeat(repeats / 2), Better::Higher).outcome;
        assert_eq!((with(needed + 1), with(needed / 2)), (Outcome::Faster, Outcome::Unclear));
    }

    #[test]
    fn single_runs_differ_only_beyond_the_noise_assumed() {
        let outcome = |variant, noise| unpaired(&[variant], &[100.0], 0.0, noise, Better::Higher).outcome;
        assert_eq!([outcome(75.0, 0.15), outcome(50.0, 0.15)], [Outcome::Unclear, Outcome::Slower]);
        assert_eq!(outcome(90.0, 0.02), Outcome::Slower);
    }
}
