//! One outcome for a variant against its baseline, as `not-slower`, `faster` and `same` judge it.

use plimsoll_model::result::{Basis, Comparison, Level, Measured, Outcome, Ratio, Variant};
use plimsoll_model::show;

/// A tail percentile is slower when its whole interval is above this. Three are checked, and each is noisy.
const TAIL_MARGIN: f64 = 1.1;
/// The same with one run per side. The assumed noise is that of throughput, and a tail percentile is far noisier.
const UNREPEATED_TAIL_MARGIN: f64 = 3.0;

pub struct Pair<'a> {
    pub comparison: &'a Comparison,
    pub variant: &'a Variant,
    pub baseline: &'a Variant,
}

pub struct Overall {
    pub outcome: Outcome,
    /// The value that decided it.
    pub value: Option<f64>,
    pub text: String,
}

impl Pair<'_> {
    /// Whether the load sets the throughput of both, so that a slower server shows only in its latency.
    pub fn is_load_limited(&self) -> bool {
        let is_load_limited = |side: &Variant| {
            let has_think_time =
                side.typical.as_ref().is_some_and(|run| run.measurement.setup.think_seconds() > 0.0);
            match side.measured {
                Measured::Load(level) => level.connections().is_none() || has_think_time,
                Measured::Sweep => self
                    .comparison
                    .common_step
                    .is_some_and(|step| matches!(step, Level::Rate(_)) || has_think_time),
                Measured::Capacity => side.is_lower_bound(),
            }
        };
        is_load_limited(self.variant) && is_load_limited(self.baseline)
    }

    /// Anything that is clearly worse makes the variant slower, whatever else is better.
    pub fn overall(&self) -> Overall {
        let throughput = of_throughput(&self.comparison.throughput);
        if let Some(failures) = self.more_failures() {
            return failures;
        }
        let Some(median) = self.latency("p50").filter(|_| self.is_load_limited()) else { return throughput };
        if median.outcome == Outcome::Slower {
            return median;
        }
        match self.slower_tail() {
            Some(tail) => tail,
            None if matches!(throughput.outcome, Outcome::Faster | Outcome::Slower) => throughput,
            None if median.outcome == Outcome::Unclear => self.with_tail(median),
            None => median,
        }
    }

    /// Failures are fast, and are not in the latency. A search has its own limit on them.
    fn more_failures(&self) -> Option<Overall> {
        let share =
            |side: &Variant| side.figures.failed_share.filter(|_| matches!(side.measured, Measured::Load(_)));
        let (of_variant, of_baseline) = (share(self.variant)?, share(self.baseline)?);
        (of_variant > 1.5 * of_baseline + 0.001).then(|| Overall {
            outcome: Outcome::Slower,
            value: Some(of_variant),
            text: format!("{} failed, versus {}", show::percent(of_variant), show::percent(of_baseline)),
        })
    }

    fn latency(&self, name: &str) -> Option<Overall> {
        let ratio = self.comparison.latency.get(name)?;
        let mut text = format!("{name} latency {}× the baseline", show::number(ratio.ratio?));
        if ratio.outcome == Outcome::Unclear {
            text += &format!("; a rise of up to {} is not ruled out", show::percent(ratio.high? - 1.0));
        }
        Some(Overall { outcome: ratio.outcome, value: ratio.ratio, text })
    }

    fn slower_tail(&self) -> Option<Overall> {
        let is_unrepeated = matches!(self.comparison.basis, Basis::AssumedNoise(_));
        let margin = if is_unrepeated { UNREPEATED_TAIL_MARGIN } else { TAIL_MARGIN };
        let is_slower =
            |name: &&str| self.comparison.latency.get(*name).is_some_and(|tail| tail.low > Some(margin));
        self.latency(["p90", "p95", "p99"].into_iter().find(is_slower)?)
    }

    fn with_tail(&self, mut median: Overall) -> Overall {
        if let Some(high) =
            self.comparison.latency.get("p99").and_then(|p99| p99.high).filter(|high| *high > 1.0)
        {
            median.text += &format!(", nor one of {} in p99", show::percent(high - 1.0));
        }
        median
    }
}

fn of_throughput(ratio: &Ratio) -> Overall {
    let mut text = format!("{}× the baseline", show::number(ratio.ratio.unwrap_or_default()));
    if let Some(low) = ratio.low.filter(|_| ratio.outcome == Outcome::Unclear) {
        text += &format!("; a loss of up to {} is not ruled out", show::percent(1.0 - low));
    }
    Overall { outcome: ratio.outcome, value: ratio.ratio, text }
}
