//! Logic controllers.

pub(crate) enum Controller {
    Simple,
    Transaction {
        includes_timers: bool,
        is_parent: bool,
    },
    Loop(String),
    /// A loop that a thread runs only the first time that it reaches it.
    SingleLoop(String),
    /// With `evaluate_all`, the condition is evaluated before each sampler in it.
    If {
        condition: String,
        is_script: bool,
        evaluate_all: bool,
    },
    While(String),
    ForEach(ForEach),
    Once,
    /// With `by_sampler`, a child controller runs only one sampler each time that it is chosen.
    Random {
        by_sampler: bool,
    },
    RandomOrder,
    /// With `across_threads`, each thread starts at a different child.
    Interleave {
        by_sampler: bool,
        across_threads: bool,
    },
    Switch(String),
    /// A Throughput Controller in its "percent executions" style.
    Percent {
        percent: String,
        per_user: bool,
    },
    /// A Throughput Controller in its "total executions" style.
    Total {
        times: String,
        per_user: bool,
    },
    Runtime(String),
}

#[derive(Default)]
pub(crate) struct ForEach {
    pub list: String,
    pub item: String,
    /// An underscore comes between the list's name and an item's number.
    pub has_separator: bool,
    /// The number of items to skip, or empty.
    pub start: String,
    /// The number of the last item, or empty.
    pub end: String,
}
