//! Thread groups, and the load that Taurus puts in their place.

use plimsoll_model::plan::script::OnError;

pub(crate) struct ThreadGroup {
    pub phase: Phase,
    pub kind: GroupType,
    /// Negative or empty for an endless loop.
    pub loops: String,
    pub on_error: OnError,
    pub same_user: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    SetUp,
    Main,
    TearDown,
}

/// Times are in seconds, unless there is a `unit` of that many seconds.
pub(crate) enum GroupType {
    Standard {
        users: String,
        ramp: String,
        delay: String,
        duration: String,
    },
    /// A Concurrency group, whose target is users; or with a `limit` on users an Arrivals group, whose target is
    /// arrivals per `unit`.
    Dynamic {
        target: String,
        ramp: String,
        steps: String,
        hold: String,
        unit: f64,
        limit: Option<String>,
    },
    /// Each row has its users, start delay, ramp-up, hold and ramp-down.
    Ultimate(Vec<[String; 5]>),
    /// Users, start delay, first burst, users started per step, period, ramp-up of a step, hold, users stopped per
    /// step, and period.
    Stepping([String; 9]),
    OpenModel(String),
}

/// The load of a Taurus execution. Times are in seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct TaurusLoad {
    pub users: Option<f64>,
    pub delay: f64,
    pub ramp: Option<f64>,
    pub steps: Option<f64>,
    pub hold: Option<f64>,
    pub iterations: Option<f64>,
    pub throughput: Option<f64>,
    /// Each thread group gets all of `users`, as when Taurus leaves that number for JMeter to evaluate.
    pub users_per_group: bool,
    /// `force-ctg` is off.
    pub standard_groups: bool,
    pub has_script: bool,
}
