//! One shape for every protocol.
//!
//! A session is given [`Exchange`]s, the bytes that arrive, and the time. It gives bytes to send, a timeout, each
//! response's parts to a [`Handler`], and [`Event`]s. It owns the protocol's rules, such as which requests may be sent
//! again. Its owner has the socket and TLS, and does not know which protocol is spoken.

mod events;
mod exchange;
mod http1;
mod http2;
mod keep_alive;
#[cfg(test)]
mod tests;

pub use events::{
    Attempt, Context, Event, Failed, Failure, Handler, Headers, Responses, Retry, SHORT_SEND, Transmit,
};
pub use exchange::{Exchange, Outgoing};
use http1::Http1;
use http2::Http2;

use crate::{Nanos, Protocol, tls};

/// The protocol of one connection. It outlives its sockets: see [`Session::reset`].
#[derive(Debug)]
pub struct Session<R>(Kind<R>);

#[derive(Debug)]
enum Kind<R> {
    Http1(Http1<R>),
    Http2(Box<Http2<R>>),
}

impl<'p, R: Outgoing<'p>> Session<R> {
    pub fn new(protocol: Protocol) -> Self {
        Self(match protocol {
            Protocol::Http1 => Kind::Http1(Http1::new()),
            Protocol::Http2 => Kind::Http2(Box::new(Http2::new())),
        })
    }

    /// Whether it takes another exchange.
    #[inline]
    pub fn has_room(&self) -> bool {
        match &self.0 {
            Kind::Http1(session) => session.exchange().is_none(),
            Kind::Http2(session) => !session.is_spent(),
        }
    }

    /// Whether writing should wait, so that the requests that start together go in one send.
    #[inline]
    pub fn is_multiplexed(&self) -> bool {
        matches!(self.0, Kind::Http2(_))
    }

    /// Whether the server has sent a whole response on this socket.
    pub fn has_answered(&self) -> bool {
        match &self.0 {
            Kind::Http1(session) => session.has_answered(),
            Kind::Http2(session) => session.has_answered(),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.exchanges().next().is_none()
    }

    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange<R>> {
        let (one, many) = match &self.0 {
            Kind::Http1(session) => (session.exchange(), None),
            Kind::Http2(session) => (None, Some(session.exchanges())),
        };
        one.into_iter().chain(many.into_iter().flatten())
    }

    /// The exchange waits in the session until it is connected.
    #[inline]
    pub fn enqueue(&mut self, exchange: Exchange<R>, context: &mut Context<R>, now: Nanos) {
        match &mut self.0 {
            Kind::Http1(session) => session.enqueue(exchange, now),
            Kind::Http2(session) => session.enqueue(exchange, &mut context.heads.labels, now),
        }
    }

    /// Whether the protocol can be spoken over what a TLS handshake settled on; if not, the cause and the remedy.
    pub fn check_tls(&self, tls: &tls::Session) -> Result<(), &'static str> {
        match &self.0 {
            Kind::Http2(_) if !tls.agreed_http2() => {
                Err("the server did not agree to HTTP/2; turn it on there, or drop --http2")
            }
            Kind::Http1(_) | Kind::Http2(_) => Ok(()),
        }
    }

    /// The socket is connected, and any TLS handshake is over.
    pub fn on_connected(&mut self, round_trip: Nanos, context: &mut Context<R>, now: Nanos) {
        match &mut self.0 {
            Kind::Http1(session) => session.on_connected(round_trip, now),
            Kind::Http2(session) => session.on_connected(round_trip, &mut context.heads.labels, now),
        }
    }

    /// The next bytes to send, about `max` at a time. After a piece, ask again only after [`Self::on_sent`].
    #[inline(always)]
    pub fn poll_transmit(&mut self, max: usize) -> Option<Transmit<'_, 'p>> {
        match &mut self.0 {
            Kind::Http1(session) => session.poll_transmit(max),
            Kind::Http2(session) => session.poll_transmit(max),
        }
    }

    pub fn on_sent(&mut self, context: &mut Context<R>) {
        match &mut self.0 {
            Kind::Http1(session) => session.on_sent(context),
            Kind::Http2(_) => {}
        }
    }

    #[inline]
    pub fn receive(
        &mut self,
        input: &[u8],
        context: &mut Context<R>,
        handler: &mut impl Handler<R>,
        now: Nanos,
    ) {
        match &mut self.0 {
            Kind::Http1(session) => session.receive(input, context, handler, now),
            Kind::Http2(session) => session.receive(input, context, handler, now),
        }
    }

    /// The server has closed the connection, or it has broken. What is safe to send again is retried, and the rest fails.
    pub fn on_disconnect(
        &mut self,
        is_orderly: bool,
        context: &mut Context<R>,
        handler: &mut impl Handler<R>,
        now: Nanos,
    ) {
        match &mut self.0 {
            Kind::Http1(session) => session.on_disconnect(is_orderly, context, handler, now),
            Kind::Http2(session) => session.on_disconnect(context, now),
        }
    }

    /// Fails every exchange, because the connection cannot be made or used.
    pub fn abort(&mut self, context: &mut Context<R>) {
        match &mut self.0 {
            Kind::Http1(session) => session.abort(Failure::Disconnected, context),
            Kind::Http2(session) => session.abort(&Failure::Disconnected, context),
        }
    }

    pub fn poll_timeout(&self) -> Option<Nanos> {
        self.exchanges().map(Exchange::deadline).min()
    }

    /// The time of [`Self::poll_timeout`] has come.
    pub fn on_timeout(&mut self, context: &mut Context<R>, now: Nanos) {
        match &mut self.0 {
            Kind::Http1(session) => session.abort(Failure::Timeout, context),
            Kind::Http2(session) => session.on_timeout(context, now),
        }
    }

    /// Its socket has been closed. Exchanges that were never written wait for the next.
    pub fn reset(&mut self) {
        match &mut self.0 {
            Kind::Http1(session) => session.reset(),
            Kind::Http2(session) => session.reset(),
        }
    }
}
