//! Timers that pause.

use super::text::{Piece, Text};
use super::{Gap, Lowering};
use crate::draft::{self, Step};
use crate::jmeter::tree::Timer;

/// From this mean on, in milliseconds, a Poisson distribution is as good as a normal one.
const NEARLY_NORMAL: f64 = 30.0;

impl Lowering<'_> {
    pub(super) fn think(&mut self, timer: &Timer) -> Result<Option<Step>, Gap> {
        let time = |ms: f64| draft::time(ms.max(0.0) / 1e3);
        let mut ms = |written: &str| self.number(written).map(|ms| ms.unwrap_or(0.0));
        let think = match timer {
            Timer::Normal { mean, deviation } => {
                let (mean, deviation) = (ms(mean)?.abs(), ms(deviation)?.abs());
                // JMeter drops the sign of a draw below zero.
                let shape = if mean < 3.0 * deviation { "folded_normal" } else { "normal" };
                format!("{shape}({}, {})", time(mean), time(deviation))
            }
            Timer::Poisson { least, mean } => {
                let (least, mean) = (ms(least)?, ms(mean)?.max(0.0));
                if (1.0..NEARLY_NORMAL).contains(&mean) {
                    self.warn("its pauses have the mean and deviation of a Poisson distribution, but a normal one's shape");
                }
                format!("normal({}, {})", time(least + mean), time(mean.sqrt()))
            }
            Timer::Even { least, range } => match (ms(range)?.abs(), self.text(least.trim())?) {
                (0.0, fixed) if fixed.known().is_some() => time(self.number(least)?.unwrap_or(0.0)),
                (range, fixed) if fixed.known().is_some() => {
                    let least = self.number(least)?.unwrap_or(0.0);
                    format!("{}..{}", time(least), time(least + range))
                }
                (0.0, later) => drawn(&later).map_or(later.template() + "ms", |(least, most)| {
                    format!("{}..{}", time(least), time(most))
                }),
                (range, later) => format!("${{sum({}, random(0, {}))}}ms", later.argument(), range as u64),
            },
        };
        Ok((think != "0s").then(|| Step::plain(&self.place, "think", think)))
    }
}

/// The ends of a number that is drawn at random between two known ones.
fn drawn(text: &Text) -> Option<(f64, f64)> {
    let [Piece::Slot(slot)] = &text.0[..] else { return None };
    let (least, most) = slot.words.strip_prefix("random(")?.strip_suffix(')')?.split_once(", ")?;
    least.parse().ok().zip(most.parse().ok())
}
