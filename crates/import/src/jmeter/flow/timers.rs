//! The timers that pause, as think time.

use crate::builder::{self, Step};
use crate::jmeter::eval::{Evaluator, Piece, Text};
use crate::jmeter::log::Reason;
use crate::jmeter::tree::Timer;

/// From this mean up, a Poisson distribution is close to a normal one.
const NEARLY_NORMAL_MS: f64 = 30.0;

/// No step for a pause of zero.
pub(super) fn think(eval: &mut Evaluator, timer: &Timer) -> Result<Vec<Step>, Reason> {
    let think = match timer {
        Timer::Uniform { offset, range } => uniform(eval, offset, range)?,
        Timer::Gaussian { mean, deviation } => {
            let (mean, deviation) = (ms(eval, mean)?.abs(), ms(eval, deviation)?.abs());
            // JMeter takes the absolute value of a negative draw.
            let distribution = if mean < 3.0 * deviation { "folded_normal" } else { "normal" };
            format!("{distribution}({}, {})", time(mean), time(deviation))
        }
        Timer::Poisson { offset, mean } => {
            let (offset, mean) = (ms(eval, offset)?, ms(eval, mean)?.max(0.0));
            if (1.0..NEARLY_NORMAL_MS).contains(&mean) {
                eval.log.warn("its pauses have the mean and deviation of a Poisson distribution, but a normal one's shape");
            }
            format!("normal({}, {})", time(offset + mean), time(mean.sqrt()))
        }
    };
    Ok(Vec::from_iter((think != "0s").then(|| Step::think(eval.log.place(), think))))
}

fn uniform(eval: &mut Evaluator, offset: &str, range: &str) -> Result<String, Reason> {
    let (range, text) = (ms(eval, range)?.abs(), eval.text(offset.trim())?);
    let between = |min, max| format!("{}..{}", time(min), time(max));
    Ok(if text.known().is_some() {
        let offset = ms(eval, offset)?;
        if range == 0.0 { time(offset) } else { between(offset, offset + range) }
    } else if range == 0.0 {
        random_bounds(&text).map_or(text.template() + "ms", |(min, max)| between(min, max))
    } else {
        format!("${{sum({}, random(0, {}))}}ms", text.argument(), range as u64)
    })
}

fn ms(eval: &mut Evaluator, source: &str) -> Result<f64, Reason> {
    Ok(eval.number(source)?.unwrap_or(0.0))
}

fn time(ms: f64) -> String {
    builder::time(ms.max(0.0) / 1e3)
}

/// The bounds of a text that is only a `random` call with known arguments.
fn random_bounds(text: &Text) -> Option<(f64, f64)> {
    let [Piece::Expression(call)] = &text.0[..] else { return None };
    let (min, max) = call.code.strip_prefix("random(")?.strip_suffix(')')?.split_once(", ")?;
    min.parse().ok().zip(max.parse().ok())
}
