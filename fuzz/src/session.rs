//! Feeds a server's bytes to a session.

use std::collections::BTreeMap;

use plimsoll_proto::http1::Request;
use plimsoll_proto::session::{Context, Event, Exchange, Handler, Headers, Outgoing, Responses, Session};
use plimsoll_proto::{EncodedRequest, Nanos, Protocol};

use crate::PIECE_SIZES;

/// How many requests are in flight: one pipeline in HTTP/1, and a stream for each in HTTP/2.
const REQUESTS: u32 = 3;

struct Numbered(u32, EncodedRequest);

impl Outgoing<'_> for Numbered {
    fn encoded(&self) -> &EncodedRequest {
        &self.1
    }

    fn needs_each_response(&self) -> bool {
        true
    }
}

#[derive(Default)]
struct Recorder {
    bodies: BTreeMap<u32, Vec<u8>>,
    /// The exchange, status and body of each complete response.
    responses: Vec<(u32, u16, Vec<u8>)>,
}

impl Handler<Numbered> for Recorder {
    fn head(&mut self, _: &mut Numbered, _: Headers) {}

    fn data(&mut self, request: &mut Numbered, bytes: &[u8]) {
        self.bodies.entry(request.0).or_default().extend(bytes);
    }

    fn trailers(&mut self, _: &mut Numbered, _: Headers) {}

    fn end(&mut self, exchange: &mut Exchange<Numbered>, responses: &Responses, _: Nanos) {
        let body = self.bodies.remove(&exchange.request.0).unwrap_or_default();
        assert_eq!(responses.body_bytes, body.len() as u64, "the counted bytes are not the delivered ones");
        self.responses.push((exchange.request.0, responses.head.status, body));
    }
}

/// The same responses must complete however the bytes are split, and each exchange must end exactly once.
pub fn check(protocol: Protocol, bytes: &[u8]) {
    let whole = responses(protocol, bytes, usize::MAX);
    for size in PIECE_SIZES {
        assert_eq!(responses(protocol, bytes, size), whole, "in pieces of {size}");
    }
}

fn responses(protocol: Protocol, bytes: &[u8], piece_size: usize) -> Vec<(u32, u16, Vec<u8>)> {
    let (mut session, mut context, mut recorder) =
        (Session::new(protocol), Context::default(), Recorder::default());
    let exchanges = exchanges(protocol);
    let sent = Vec::from_iter(0..exchanges.len() as u32);
    exchanges.into_iter().for_each(|exchange| session.enqueue(exchange, &mut context, 0));
    session.on_connected(0, &mut context, 0);

    let is_closed =
        |context: &Context<_>| context.events.iter().any(|it| matches!(it, Event::Close | Event::AwaitClose));
    for piece in bytes.chunks(piece_size) {
        if !is_closed(&context) {
            while session.poll_transmit(usize::MAX).is_some() {}
            session.receive(piece, &mut context, &mut recorder, 1);
        }
    }
    if !is_closed(&context) {
        session.on_disconnect(true, &mut context, &mut recorder, 2);
    }

    let number = |event| match event {
        Event::Done { request: Numbered(number, _), .. } => Some(number),
        Event::Failed(failed) => Some(failed.exchange.request.0),
        Event::Retry(retry) => Some(retry.exchange.request.0),
        _ => None,
    };
    let mut ended: Vec<u32> = context.events.drain(..).filter_map(number).collect();
    ended.sort_unstable();
    assert_eq!(ended, sent, "each exchange must end exactly once");
    recorder.responses
}

fn exchanges(protocol: Protocol) -> Vec<Exchange<Numbered>> {
    let get: Request = Request {
        method: "GET",
        path_and_query: "/",
        authority: "a.test",
        authorization: None,
        headers: &[],
        body: None,
        http_1_0: false,
        keep_alive: true,
        verbatim: false,
    };
    let exchange = |number, request, count| Exchange::new(Numbered(number, request), count, 1_000, 0);
    match protocol {
        Protocol::Http1 => {
            vec![exchange(0, EncodedRequest::http1(&get, None).unwrap().pipelined(REQUESTS), REQUESTS)]
        }
        Protocol::Http2 => (0..REQUESTS)
            .map(|number| exchange(number, EncodedRequest::http2(&get, None, false).unwrap(), 1))
            .collect(),
    }
}
