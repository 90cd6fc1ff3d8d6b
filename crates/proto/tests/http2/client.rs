//! Drives a connection over a blocking socket.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use plimsoll_proto::EncodedRequest;
use plimsoll_proto::http1::{Labels, Request};
use plimsoll_proto::http2::{Connection, ConnectionError, Event};
use plimsoll_proto::tls;

pub const GET: Request = Request {
    method: "GET",
    path_and_query: "/",
    authority: "localhost",
    authorization: None,
    headers: &[],
    body: None,
    http_1_0: false,
    keep_alive: true,
    verbatim: false,
};

pub fn get(path: &str) -> Request<'_> {
    Request { path_and_query: path, ..GET }
}

pub fn post<'a>(path: &'a str, body: &'a [u8]) -> Request<'a> {
    Request { method: "POST", body: Some(body), ..get(path) }
}

pub fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
    bytes
}

#[derive(Debug, Clone, Default)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, wanted: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
    }
}

pub struct Client {
    address: SocketAddr,
    tls: Option<tls::Client>,
    /// Requests for this path are cancelled when their head comes.
    pub cancels: Option<&'static str>,
    pub labels: Labels,
    pub connections: usize,
    pub refusals: usize,
}

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        Self { address, tls: None, cancels: None, labels: Labels::default(), connections: 0, refusals: 0 }
    }

    pub fn secure(address: SocketAddr) -> Self {
        let config = tls::Config::new("localhost", tls::Trust::Any, None, true, tls::Offer::default())
            .unwrap()
            .offering_http2();
        Self { tls: Some(config.client()), ..Self::new(address) }
    }

    /// Sends each request until it is answered, `streams` at a time, on as many connections as that takes.
    pub fn fetch(&mut self, requests: &[Request], streams: usize) -> Result<Vec<Answer>, ConnectionError> {
        let mut answers = vec![Answer::default(); requests.len()];
        let mut ids = vec![None; requests.len()];
        let mut waiting: VecDeque<usize> = (0..requests.len()).collect();
        while !waiting.is_empty() {
            let (mut link, mut connection) = (self.connect(), Connection::new());
            loop {
                while connection.can_open()
                    && connection.open_streams() < streams
                    && let Some(at) = waiting.pop_front()
                {
                    let head = EncodedRequest::http2(&requests[at], None, self.tls.is_some()).unwrap();
                    let body = requests[at].body.map(|body| Arc::new(body.to_vec()));
                    ids[at] = Some(connection.open(at as u32, &head, body));
                }
                if connection.open_streams() == 0 {
                    break;
                }
                while connection.wants_to_write() {
                    let mut out = Vec::new();
                    connection.write(&mut out, 64 * 1024);
                    link.send(&out);
                }
                let Some(bytes) = link.receive() else { panic!("closed: {:?}", connection.goaway_error()) };
                let mut input = &bytes[..];
                while let Some((tag, event)) = connection.read(&mut input, &mut self.labels)? {
                    let (at, answer) = (tag as usize, &mut answers[tag as usize]);
                    match event {
                        Event::Head(head) => {
                            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                            answer.status = head.status;
                            answer.headers =
                                connection.headers().map(|(name, value)| (text(name), text(value))).collect();
                            if self.cancels == Some(requests[at].path_and_query) {
                                connection.cancel(ids[at].unwrap());
                            }
                        }
                        Event::Data(bytes) => answer.body.extend_from_slice(bytes),
                        Event::Trailers => {}
                        Event::End(response) => assert_eq!(response.body_bytes, answer.body.len() as u64),
                        Event::Refused => {
                            self.refusals += 1;
                            waiting.push_back(at);
                        }
                        Event::Reset(_) | Event::Malformed(_) => panic!("request {at}: {event:?}"),
                    }
                }
            }
        }
        Ok(answers)
    }

    fn connect(&mut self) -> Link {
        self.connections += 1;
        assert!(self.connections < 1_000, "the server refuses everything");
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        socket.set_write_timeout(Some(Duration::from_secs(30))).unwrap();
        let mut link =
            Link { socket, session: self.tls.as_ref().map(|tls| tls.begin().unwrap()), early: Vec::new() };
        while link.session.as_ref().is_some_and(tls::Session::is_handshaking) {
            link.send(&[]);
            link.early = link.receive().unwrap();
            assert!(link.early.is_empty() || !link.session.as_ref().unwrap().is_handshaking());
        }
        assert!(link.session.as_ref().is_none_or(tls::Session::agreed_http2));
        link
    }
}

struct Link {
    socket: TcpStream,
    session: Option<tls::Session>,
    /// What came in one read with the end of the handshake.
    early: Vec<u8>,
}

impl Link {
    /// A failed write is left for the next read to find: the server's last responses may still be waiting there.
    fn send(&mut self, bytes: &[u8]) {
        _ = match &mut self.session {
            Some(session) => self.socket.write_all(&session.encrypt(bytes)),
            None => self.socket.write_all(bytes),
        };
    }

    fn receive(&mut self) -> Option<Vec<u8>> {
        if !self.early.is_empty() {
            return Some(std::mem::take(&mut self.early));
        }
        let mut bytes = vec![0; 64 * 1024];
        let size = self.socket.read(&mut bytes).unwrap();
        bytes.truncate(size);
        if let Some(session) = &mut self.session {
            session.decrypt(&std::mem::take(&mut bytes), &mut bytes).unwrap();
        }
        (size > 0).then_some(bytes)
    }
}
