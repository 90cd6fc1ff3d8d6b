//! A request from its start until its response has ended.

use crate::{EncodedRequest, Nanos};

/// A request, with whatever its sender wants to find again in the events. `'p` is the life of the plan.
pub trait Outgoing<'p> {
    fn encoded(&self) -> &EncodedRequest;

    /// The same request, if it lives as long as the plan. It is then sent without a copy.
    #[inline]
    fn borrowed_from_plan(&self) -> Option<&'p EncodedRequest> {
        None
    }

    /// Whether each response of a pipeline must be reported alone. Otherwise those that are alike are reported together.
    #[inline]
    fn needs_each_response(&self) -> bool {
        false
    }
}

/// One request, or a pipeline's batch of them.
#[derive(Debug)]
pub struct Exchange<R> {
    pub request: R,
    /// How many responses are still to come.
    pub pending: u32,
    pub started: Nanos,
    /// When its connection was ready for it.
    pub written: Nanos,
    /// Of the response that is being read.
    pub first_byte: Option<Nanos>,
    pub timeout: Nanos,
    /// How many times an HTTP/2 server has refused it without processing it.
    pub(super) refusals: u8,
    /// It has been sent again after an HTTP/2 connection was lost.
    pub(super) was_lost: bool,
}

impl<R> Exchange<R> {
    #[inline]
    pub fn new(request: R, count: u32, timeout: Nanos, now: Nanos) -> Self {
        Self {
            request,
            pending: count,
            started: now,
            written: now,
            first_byte: None,
            timeout,
            refusals: 0,
            was_lost: false,
        }
    }

    #[inline]
    pub fn deadline(&self) -> Nanos {
        self.started + self.timeout
    }
}
