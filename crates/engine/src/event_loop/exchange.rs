//! A request on its way.

use std::rc::Rc;

use plimsoll_client::{CapturedResponse, RequestId};
use plimsoll_proto::http1;

use crate::clock::Nanos;
use crate::program::Message;
use crate::record::Times;

/// One user's request, or a pipeline's batch of them.
pub(super) struct Exchange<'p> {
    pub user: u32,
    /// Requests whose responses have not ended.
    pub awaiting: u32,
    pub any_failed: bool,
    /// How many times an HTTP/2 server has turned it away unprocessed.
    pub refusals: u8,
    /// It has been sent again after an HTTP/2 connection was lost.
    pub was_lost: bool,
    pub times: Times,
    pub purpose: Purpose<'p>,
}

pub(super) enum Purpose<'p> {
    Fixed(&'p Message),
    Visit(Box<VisitRequest>),
    Raw(Box<RawRequest>),
}

/// Bytes from a Lua script, or a fixed request whose response is to be shown.
pub(super) struct RawRequest {
    pub message: Rc<Message>,
    /// Of the response that is being read, if anyone wants it.
    pub kept: Option<CapturedResponse>,
}

impl http1::Keep for RawRequest {
    fn head(&mut self, head: &[u8]) {
        self.kept.iter_mut().for_each(|kept| kept.set_head(head));
    }

    fn body(&mut self, piece: &[u8]) {
        self.kept.iter_mut().for_each(|kept| kept.add_body(piece));
    }
}

pub(super) struct VisitRequest {
    pub message: Message,
    pub ticket: RequestId,
    pub kept: CapturedResponse,
}

impl http1::Keep for VisitRequest {
    fn head(&mut self, head: &[u8]) {
        self.kept.set_head(head);
    }

    fn body(&mut self, piece: &[u8]) {
        self.kept.add_body(piece);
    }
}

impl<'p> Exchange<'p> {
    #[inline]
    pub fn new(user: u32, purpose: Purpose<'p>, count: u32, times: Times) -> Self {
        Self { user, awaiting: count, any_failed: false, refusals: 0, was_lost: false, times, purpose }
    }

    #[inline]
    pub fn message(&self) -> &Message {
        match &self.purpose {
            Purpose::Fixed(message) => message,
            Purpose::Visit(visit) => &visit.message,
            Purpose::Raw(raw) => &raw.message,
        }
    }

    #[inline]
    pub fn deadline(&self) -> Nanos {
        self.times.begun + self.message().timeout
    }
}
