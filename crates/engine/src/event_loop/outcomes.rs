//! Passes on what happens to each request: to the workload, the recorder and the executor.

use std::net::SocketAddr;

use plimsoll_model::result::ErrorKind;
use plimsoll_proto::EncodedRequest;
use plimsoll_proto::session::{Exchange, Handler, Headers, Outgoing, Responses};

use crate::clock::{MILLISECOND, Nanos, SECOND};
use crate::executor::Executor;
use crate::pool::{Listener, RequestError};
use crate::recorder::{Recorder, Samples, Times};
use crate::workload::{Outcome, Workload};

/// So that a user whose request can never be made, or can never connect, does not spin.
pub(super) const SHORT_BACKOFF: Nanos = 5 * MILLISECOND;

/// A workload's request, with what the engine must find again when it ends.
pub(super) struct UserRequest<R> {
    pub user: u32,
    pub is_login: bool,
    pub due: Nanos,
    pub request: R,
}

impl<'p, R: Outgoing<'p>> Outgoing<'p> for UserRequest<R> {
    #[inline]
    fn encoded(&self) -> &EncodedRequest {
        self.request.encoded()
    }

    #[inline]
    fn borrowed_from_plan(&self) -> Option<&'p EncodedRequest> {
        self.request.borrowed_from_plan()
    }

    #[inline]
    fn needs_each_response(&self) -> bool {
        self.request.needs_each_response()
    }
}

#[inline]
pub(super) fn times_of<R>(exchange: &Exchange<UserRequest<R>>) -> Times {
    let Exchange { request: UserRequest { due, is_login, .. }, started, written, first_byte, .. } = *exchange;
    Times { due, started, written, first_byte, is_login }
}

/// All but the pool, which borrows these while it reads.
pub(super) struct Outcomes<'p, W> {
    pub workload: W,
    pub executor: Executor<'p>,
    pub recorder: Recorder,
    pub samples: Samples,
}

impl<'p, W: Workload<'p>> Handler<UserRequest<W::Request>> for Outcomes<'p, W> {
    #[inline]
    fn head(&mut self, sent: &mut UserRequest<W::Request>, headers: Headers) {
        self.workload.on_head(&mut sent.request, headers);
    }

    #[inline]
    fn data(&mut self, sent: &mut UserRequest<W::Request>, bytes: &[u8]) {
        self.workload.on_data(&mut sent.request, bytes);
    }

    fn trailers(&mut self, sent: &mut UserRequest<W::Request>, headers: Headers) {
        self.workload.on_trailers(&mut sent.request, headers);
    }

    #[inline]
    fn end(&mut self, exchange: &mut Exchange<UserRequest<W::Request>>, responses: &Responses, now: Nanos) {
        let (Responses { head, count, .. }, user) = (*responses, exchange.request.user);
        if self.samples.are_wanted() {
            let detail = || self.workload.detail(user, &exchange.request.request);
            self.samples.add(exchange, Some(responses), detail, now);
        }
        let times = &times_of(exchange);
        self.recorder.responded(responses, times, now);
        match self.workload.on_response(user, &mut exchange.request.request, head, now) {
            Outcome::ByStatus if head.status >= 400 => {
                let message = || format!("the server answered with status {}", head.status);
                self.recorder.fail(ErrorKind::Status, count, times, now, &message);
            }
            Outcome::ByStatus | Outcome::Passed => self.recorder.succeed(head, count, times, now),
            Outcome::Failed(kind, message) => {
                self.recorder.fail(kind, count, times, now, &|| message.clone())
            }
        }
    }
}

impl<'p, W: Workload<'p>> Listener<UserRequest<W::Request>> for Outcomes<'p, W> {
    #[inline]
    fn recorder(&mut self) -> &mut Recorder {
        &mut self.recorder
    }

    #[inline]
    fn address(&self) -> Option<SocketAddr> {
        self.workload.address()
    }

    #[inline]
    fn done(&mut self, sent: UserRequest<W::Request>, keeps_connection: bool, now: Nanos) {
        self.executor.request_ended(sent.user, keeps_connection, 0, now);
    }

    fn failed(&mut self, error: &RequestError<UserRequest<W::Request>>, now: Nanos) {
        let (exchange, kind, message) = (&error.failed.exchange, error.kind(), || error.message());
        let UserRequest { user, ref request, .. } = exchange.request;
        if self.samples.are_wanted() {
            self.samples.add(exchange, None, || self.workload.detail(user, request), now);
        }
        self.recorder.fail(kind, exchange.pending, &times_of(exchange), now, &message);
        self.workload.on_failure(user, request, kind, &message);
        self.executor.request_ended(user, false, backoff_after(kind), now);
    }

    fn retried(&mut self, exchange: &Exchange<UserRequest<W::Request>>, was_dropped: bool) {
        self.recorder.retry(exchange.pending, &times_of(exchange), was_dropped);
    }
}

/// How long a closed model's user waits after a failure. Without it, the errors of the users who cannot connect would
/// outnumber all the requests of those who can.
fn backoff_after(kind: ErrorKind) -> Nanos {
    match kind {
        ErrorKind::Generator => SECOND,
        ErrorKind::Dns | ErrorKind::Connect | ErrorKind::Tls => SHORT_BACKOFF,
        _ => 0,
    }
}
