//! A limit on a metric.

use plimsoll_model::requirement::{Condition, Metric, Relation, Requirement};

#[derive(Clone, Copy)]
pub struct Bound {
    pub metric: Metric,
    pub relation: Relation,
    pub limit: f64,
}

impl Bound {
    /// `None` for `trusted`.
    pub fn of(requirement: &Requirement) -> Option<Self> {
        let Condition::Bound { metric, relation, limit } = requirement.condition else { return None };
        Some(Self { metric, relation, limit })
    }

    pub fn holds(self, value: f64) -> bool {
        self.relation.holds(value, self.limit)
    }

    /// Whether only a value that is too high can violate it.
    pub fn is_upper(self) -> bool {
        matches!(self.relation, Relation::Below | Relation::AtMost)
            || (self.relation == Relation::Equal && self.limit == 0.0)
    }

    /// The partial second at the end of a run is too short to reach a minimum count, or to give a rate.
    pub fn needs_whole_seconds(self) -> bool {
        matches!(self.metric, Metric::Rate | Metric::ByteRate | Metric::Users)
            || (self.metric.is_cumulative() && !self.is_upper())
    }

    /// The value that violates it, or else the one that is nearer to the limit.
    pub fn worse(self, a: f64, b: f64) -> f64 {
        match (self.holds(a), self.holds(b)) {
            (false, true) => a,
            (true, false) => b,
            _ if self.is_upper() => a.max(b),
            _ => a.min(b),
        }
    }
}
