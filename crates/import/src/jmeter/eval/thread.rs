//! What functions and variables can know about the JMeter thread that evaluates them.

use plimsoll_model::plan::script::{OnError, Stop};

use super::text::Text;
use crate::builder::Step;
use crate::jmeter::tree::{Element, GroupType, ThreadGroup};

/// A thread of the thread group that is being translated.
#[derive(Default)]
pub(crate) struct Thread {
    pub group_id: usize,
    pub group_name: String,
    /// Each iteration is a new thread, as in an Open Model group.
    pub is_per_arrival: bool,
    continues_on_error: bool,
    /// Steps that must run at the start of each iteration.
    pub prologue: Vec<Step>,
    /// The variable that numbers per-arrival threads, once something has needed it.
    pub(super) number_variable: Option<String>,
    /// A Throughput Shaping Timer has a schedule, so `__tstFeedback` is taken at its maximum.
    pub has_shaping_timer: bool,
    /// `__tstFeedback` was called, so the group has only as many threads as its timer needs.
    pub has_feedback: bool,
}

impl Thread {
    pub fn new(element: &Element, group: &ThreadGroup) -> Self {
        Self {
            group_id: element.id(),
            group_name: element.name.clone(),
            is_per_arrival: matches!(group.kind, GroupType::OpenModel(_)),
            continues_on_error: group.on_error == OnError::Continue,
            ..Self::default()
        }
    }

    /// From 1.
    pub fn iteration_number(&self) -> Text {
        if self.is_per_arrival { Text::literal("1") } else { Text::expression("iteration()", true) }
    }

    /// A thread that does not continue after an error never sees a failed last sample.
    pub fn last_sample_ok(&self) -> Text {
        if self.continues_on_error { Text::expression("last_ok()", true) } else { Text::literal("true") }
    }

    /// What a plan stops where JMeter stops the thread.
    pub fn stop(&self) -> Stop {
        if self.is_per_arrival { Stop::Iteration } else { Stop::User }
    }
}
