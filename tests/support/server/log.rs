//! A server's own record of a run, to compare ours with.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio_rustls::rustls::{HandshakeKind, ServerConnection};

#[derive(Debug, Default)]
pub struct Log {
    /// The client's address for each connection, in the order accepted.
    pub connections: Vec<SocketAddr>,
    /// In the order that their heads arrived.
    pub requests: Vec<Request>,
    /// Completed TLS handshakes.
    pub handshakes: Vec<Handshake>,
    first_connection: Option<Instant>,
}

impl Log {
    pub fn request_count(&self) -> u64 {
        self.requests.len() as u64
    }

    pub fn connection_count(&self) -> u64 {
        self.connections.len() as u64
    }

    /// The time from each request to the next, shortest first.
    pub fn sorted_gaps(&self) -> Vec<Duration> {
        let mut gaps: Vec<_> = self.requests.windows(2).map(|pair| pair[1].after - pair[0].after).collect();
        gaps.sort();
        gaps
    }
}

#[derive(Debug, Clone, Default)]
pub struct Request {
    /// How many requests came before it, on any connection.
    pub number: usize,
    /// Its index in [`Log::connections`].
    pub connection: usize,
    /// How long after the server's first connection it came.
    pub after: Duration,
    pub method: String,
    pub target: String,
    pub version: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// Still empty when a handler sees the request.
    pub body: Vec<u8>,
}

impl Request {
    /// Every value sent under this name.
    pub fn header(&self, name: &str) -> Vec<&str> {
        self.headers.iter().filter(|header| header.0 == name).map(|header| header.1.as_str()).collect()
    }
}

#[derive(Debug, Clone)]
pub struct Handshake {
    pub resumed: bool,
    pub server_name: Option<String>,
    pub client_certificate: bool,
    pub cipher: String,
    pub key_group: Option<&'static str>,
}

/// Writes one connection's part of the log.
pub struct Recorder {
    log: Arc<Mutex<Log>>,
    pub connection: usize,
}

impl Recorder {
    pub fn connected(log: &Arc<Mutex<Log>>, client: SocketAddr) -> Self {
        let mut locked = log.lock().unwrap();
        locked.first_connection.get_or_insert_with(Instant::now);
        locked.connections.push(client);
        Self { log: Arc::clone(log), connection: locked.connections.len() - 1 }
    }

    pub fn handshake(&self, tls: &ServerConnection) {
        self.log.lock().unwrap().handshakes.push(Handshake {
            resumed: tls.handshake_kind() == Some(HandshakeKind::Resumed),
            server_name: tls.server_name().map(str::to_owned),
            client_certificate: tls.peer_certificates().is_some(),
            key_group: tls.negotiated_key_exchange_group().and_then(|group| group.name().as_str()),
            cipher: format!("{:?}", tls.negotiated_cipher_suite().unwrap().suite()),
        });
    }

    /// Logs a request's head, and returns it with its number and time.
    pub fn head(&self, request: Request) -> Request {
        let mut log = self.log.lock().unwrap();
        let after = log.first_connection.unwrap().elapsed();
        let request = Request { number: log.requests.len(), connection: self.connection, after, ..request };
        log.requests.push(request.clone());
        request
    }

    pub fn body(&self, request: &Request, body: Vec<u8>) {
        self.log.lock().unwrap().requests[request.number].body = body;
    }
}
