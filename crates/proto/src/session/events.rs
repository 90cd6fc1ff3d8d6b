//! What a session gives out. The parts of a response borrow the input, so they go to a [`Handler`] at once. All else
//! waits as an [`Event`] until the session has returned.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::exchange::Exchange;
use crate::Nanos;
use crate::http1::{Head, HeadReader, Response};

/// The most bytes in a [`Transmit::Short`]. An empty socket always has room for them.
pub const SHORT_SEND: usize = 4_096;

/// Receives each response: its head, any data, any trailers, and its end.
pub trait Handler<R> {
    /// In HTTP/1, the head of an interim response is followed by another.
    fn head(&mut self, request: &mut R, headers: Headers);

    fn data(&mut self, request: &mut R, bytes: &[u8]);

    /// Only HTTP/2 reports them.
    fn trailers(&mut self, request: &mut R, headers: Headers);

    fn end(&mut self, exchange: &mut Exchange<R>, responses: &Responses, now: Nanos);
}

pub enum Headers<'a, 'b> {
    /// An HTTP/1 head as it came, from the status line on.
    Text(&'b [u8]),
    /// Names and values.
    Fields(&'a mut dyn Iterator<Item = (&'b [u8], &'b [u8])>),
}

/// A complete response, or several of a pipeline that came together and are alike.
#[derive(Debug, Clone, Copy)]
pub struct Responses {
    pub head: Head,
    pub count: u32,
    /// Of all of them.
    pub body_bytes: u64,
}

impl From<Response> for Responses {
    #[inline]
    fn from(response: Response) -> Self {
        Self { head: response.head, count: 1, body_bytes: response.body_bytes }
    }
}

/// Every exchange leaves its session by exactly one `Done`, `Failed` or `Retry`.
#[derive(Debug)]
pub enum Event<R> {
    /// All its responses have come.
    Done {
        request: R,
        keeps_connection: bool,
    },
    Failed(Box<Failed<R>>),
    Retry(Box<Retry<R>>),
    /// The server has closed a connection that it was asked to keep, or has said that it will.
    ClosedByServer,
    /// Bytes came that no request asked for.
    StrayBytes,
    /// Close the socket, and [`reset`](super::Session::reset) the session.
    Close,
    /// The same, but the server is about to close the socket itself.
    AwaitClose,
}

/// An exchange whose pending responses will never come.
#[derive(Debug)]
pub struct Failed<R> {
    pub exchange: Exchange<R>,
    pub failure: Failure,
    /// The request had not all been sent.
    pub was_writing: bool,
    /// How much of the response's body had come, if that is known.
    pub body_bytes: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// The connection has ended, or was never made. Its owner knows why.
    Disconnected,
    Timeout,
    Protocol(String),
    Reset(String),
    Truncated(String),
}

/// An exchange that is to be sent again. Its times go on from the first attempt.
#[derive(Debug)]
pub struct Retry<R> {
    pub exchange: Exchange<R>,
    pub attempt: Attempt,
    /// Another idle connection might be closing too, so it must not be used.
    pub needs_new_connection: bool,
}

/// What came of the last attempt to send an exchange.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    NotSent,
    /// It met the ordinary end of a connection.
    Returned,
    /// The server dropped it with no such reason.
    Dropped,
}

/// Bytes to send.
pub enum Transmit<'s, 'p> {
    /// The socket is known to have room for them, so the session needs no [`on_sent`](super::Session::on_sent).
    Short(&'s [u8]),
    Piece(Cow<'p, [u8]>),
}

/// What the sessions of one thread share.
#[derive(Debug)]
pub struct Context<R> {
    pub heads: HeadReader,
    /// Take them all after each call to a session, in this order.
    pub events: VecDeque<Event<R>>,
}

impl<R> Default for Context<R> {
    fn default() -> Self {
        Self { heads: HeadReader::default(), events: VecDeque::new() }
    }
}

impl<R> Context<R> {
    pub(super) fn fail(&mut self, exchange: Exchange<R>, failure: Failure, body_bytes: Option<u64>) {
        let failed = Failed { exchange, failure, was_writing: false, body_bytes };
        self.events.push_back(Event::Failed(Box::new(failed)));
    }

    pub(super) fn retry(&mut self, exchange: Exchange<R>, attempt: Attempt) {
        let retry = Retry { exchange, attempt, needs_new_connection: false };
        self.events.push_back(Event::Retry(Box::new(retry)));
    }
}
