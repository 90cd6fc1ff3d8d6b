//! What must hold of a session, whichever protocol it speaks.

use super::*;
use crate::EncodedRequest;
use crate::http1::Request;
use crate::http2::tests::{GET, refusal_at_limit, server_frames};

const TIMEOUT: Nanos = 1_000;

impl Outgoing<'_> for EncodedRequest {
    fn encoded(&self) -> &EncodedRequest {
        self
    }
}

#[derive(Default)]
struct Log(Vec<String>);

impl Handler<EncodedRequest> for Log {
    fn head(&mut self, _: &mut EncodedRequest, _: Headers) {
        self.0.push("head".to_owned());
    }

    fn data(&mut self, _: &mut EncodedRequest, bytes: &[u8]) {
        self.0.push(format!("data {}", bytes.escape_ascii()));
    }

    fn trailers(&mut self, _: &mut EncodedRequest, headers: Headers) {
        let Headers::Fields(fields) = headers else { panic!("trailers come as fields") };
        self.0.extend(fields.map(|(name, _)| format!("trailer {}", name.escape_ascii())));
    }

    fn end(&mut self, _: &mut Exchange<EncodedRequest>, responses: &Responses, _: Nanos) {
        self.0.push(format!("end {}", responses.head.status));
    }
}

struct Client {
    protocol: Protocol,
    session: Session<EncodedRequest>,
    context: Context<EncodedRequest>,
    log: Log,
}

impl Client {
    /// With one request written.
    fn sending(protocol: Protocol, method: &'static str) -> Self {
        let (session, context, log) = (Session::new(protocol), Context::default(), Log::default());
        let mut client = Self { protocol, session, context, log };
        client.enqueue(method);
        assert!(client.session.poll_transmit(usize::MAX).is_none());
        client.session.on_connected(0, &mut client.context, 0);
        assert!(client.session.poll_transmit(usize::MAX).is_some());
        assert!(client.session.poll_transmit(usize::MAX).is_none());
        client
    }

    fn enqueue(&mut self, method: &'static str) {
        let request = Request { method, ..GET };
        let encoded = match self.protocol {
            Protocol::Http1 => EncodedRequest::http1(&request, None),
            Protocol::Http2 => EncodedRequest::http2(&request, None, false),
        };
        self.session.enqueue(Exchange::new(encoded.unwrap(), 1, TIMEOUT, 0), &mut self.context, 0);
    }

    fn respond(&mut self, trailers: &[(&str, &str)]) {
        let bytes = match self.protocol {
            Protocol::Http1 => b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok".to_vec(),
            Protocol::Http2 => server_frames(b"ok", trailers),
        };
        self.session.receive(&bytes, &mut self.context, &mut self.log, 1);
    }

    fn disconnect(&mut self) {
        self.session.on_disconnect(true, &mut self.context, &mut self.log, 2);
    }

    /// How each exchange left the session.
    fn outcomes(&mut self) -> Vec<String> {
        let outcome = |event| match event {
            Event::Done { .. } => Some("done".to_owned()),
            Event::Failed(failed) => Some(format!("{:?}", failed.failure)),
            Event::Retry(_) => Some("retry".to_owned()),
            _ => None,
        };
        self.context.events.drain(..).filter_map(outcome).collect()
    }
}

const PROTOCOLS: [Protocol; 2] = [Protocol::Http1, Protocol::Http2];

#[test]
fn a_response_is_a_head_data_and_an_end() {
    for protocol in PROTOCOLS {
        let mut client = Client::sending(protocol, "GET");
        client.respond(&[]);
        assert_eq!(client.log.0, ["head", "data ok", "end 200"]);
        assert_eq!(client.outcomes(), ["done"]);
        assert!(client.session.has_room() && client.session.poll_timeout().is_none());
    }
}

#[test]
fn trailers_come_before_the_end() {
    let mut client = Client::sending(Protocol::Http2, "GET");
    client.respond(&[("grpc-status", "0")]);
    assert_eq!(client.log.0, ["head", "data ok", "trailer grpc-status", "end 200"]);
}

#[test]
fn only_an_idempotent_request_on_a_connection_that_worked_is_retried() {
    for protocol in PROTOCOLS {
        let mut unused = Client::sending(protocol, "GET");
        unused.disconnect();
        assert_eq!(unused.outcomes(), ["Disconnected"]);
        for (method, outcome) in [("GET", "retry"), ("POST", "Disconnected")] {
            let mut client = Client::sending(protocol, "GET");
            client.respond(&[]);
            client.enqueue(method);
            client.disconnect();
            assert_eq!(client.outcomes(), ["done", outcome], "{protocol:?} {method}");
        }
    }
}

#[test]
fn a_request_fails_at_its_deadline_and_takes_its_connection_with_it() {
    for protocol in PROTOCOLS {
        let mut client = Client::sending(protocol, "GET");
        assert_eq!(client.session.poll_timeout(), Some(TIMEOUT));
        client.session.on_timeout(&mut client.context, TIMEOUT);
        assert!(matches!(client.context.events.back(), Some(Event::Close)));
        assert_eq!(client.outcomes(), ["Timeout"]);
    }
}

#[test]
fn a_stream_that_is_refused_at_the_servers_limit_waits_and_the_limit_is_noted() {
    let mut client = Client::sending(Protocol::Http2, "GET");
    client.enqueue("POST");
    client.session.receive(&refusal_at_limit(), &mut client.context, &mut client.log, 1);
    let Some(Event::Retry(retry)) = client.context.events.pop_front() else { panic!("it is not retried") };
    assert_eq!(retry.attempt, Attempt::Returned);
    client.session.enqueue(retry.exchange, &mut client.context, 1);
    assert_eq!((client.context.heads.labels.stream_limit, client.session.exchanges().count()), (Some(1), 2));
}
