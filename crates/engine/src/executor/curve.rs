//! The level of load over time: straight lines joined end to end.

use plimsoll_model::plan::Stage;

use crate::clock::{NEVER, Nanos, seconds};

#[derive(Debug, Clone, Copy)]
struct Line {
    /// In seconds.
    start: f64,
    level: f64,
    slope: f64,
    /// The area under all earlier lines. Where the level is a rate, that is a number of iterations.
    area_before: f64,
}

/// The last line is flat, and has no end.
#[derive(Debug, Clone)]
pub(crate) struct Curve(Vec<Line>);

impl Curve {
    pub fn new(stages: &[Stage]) -> Self {
        let (mut lines, mut start, mut area_before) = (Vec::new(), 0.0, 0.0);
        for stage in stages.iter().filter(|stage| !stage.duration.is_zero()) {
            let length = stage.duration.as_secs_f64();
            lines.push(Line {
                start,
                level: stage.from,
                slope: (stage.to - stage.from) / length,
                area_before,
            });
            start += length;
            area_before += (stage.from + stage.to) / 2.0 * length;
        }
        lines.push(Line {
            start,
            level: stages.last().map_or(0.0, |stage| stage.to),
            slope: 0.0,
            area_before,
        });
        Self(lines)
    }

    pub fn level(&self, time: Nanos) -> f64 {
        let (line, into) = self.line_at(time);
        line.level + line.slope * into
    }

    pub fn area(&self, time: Nanos) -> f64 {
        let (line, into) = self.line_at(time);
        line.area_before + (line.level + line.slope * into / 2.0) * into
    }

    /// When the area under the curve begins to exceed `area`.
    pub fn time_of(&self, area: f64) -> Nanos {
        let line = self.0[self.0.partition_point(|line| line.area_before <= area).saturating_sub(1)];
        if line.level == 0.0 && line.slope == 0.0 {
            return NEVER;
        }
        // The quadratic's root, in the form that stays exact as the slope nears zero.
        let rest = area - line.area_before;
        let level_then = (line.level * line.level + 2.0 * line.slope * rest).max(0.0).sqrt();
        let into = if rest > 0.0 { 2.0 * rest / (line.level + level_then) } else { 0.0 };
        ((line.start + into) * 1e9).round() as Nanos
    }

    fn line_at(&self, time: Nanos) -> (Line, f64) {
        let time = seconds(time);
        let line = self.0[self.0.partition_point(|line| line.start <= time).saturating_sub(1)];
        (line, time - line.start)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::clock::SECOND;

    fn curve(stages: &[(u64, f64, f64)]) -> Curve {
        Curve::new(
            &stages
                .iter()
                .map(|&(s, from, to)| Stage { duration: Duration::from_secs(s), from, to })
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn time_and_area_are_inverses_up_and_down_a_ramp() {
        let curve = curve(&[(10, 0.0, 100.0), (5, 100.0, 100.0), (10, 100.0, 20.0)]);
        assert_eq!([5, 12, 20, 99].map(|s| curve.level(s * SECOND)), [50.0, 100.0, 60.0, 20.0]);
        assert_eq!([10, 15, 25, 26].map(|s| curve.area(s * SECOND)), [500.0, 1_000.0, 1_600.0, 1_620.0]);
        for second in 0..30 {
            assert_eq!(curve.time_of(curve.area(second * SECOND)), second * SECOND);
        }
    }

    #[test]
    fn nothing_is_due_while_the_level_is_zero() {
        let curve = curve(&[(3, 0.0, 0.0), (2, 5.0, 5.0), (0, 0.0, 0.0)]);
        assert_eq!([curve.time_of(0.0), curve.time_of(10.0)], [3 * SECOND, NEVER]);
    }
}
