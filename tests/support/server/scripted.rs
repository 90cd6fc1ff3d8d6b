//! A connection whose every byte a test decides.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::log::{Recorder, Request};

/// A whole, ordinary response.
pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

/// The server's end of one connection. Over TLS it closes with no close_notify, as many servers do.
pub struct Peer {
    stream: BufReader<Box<dyn Stream>>,
    socket: TcpStream,
    recorder: Recorder,
}

impl Peer {
    pub(super) fn new(socket: TcpStream, tls: Option<Arc<ServerConfig>>, recorder: Recorder) -> Self {
        let plain = socket.try_clone().unwrap();
        let stream: Box<dyn Stream> = match tls {
            Some(config) => Box::new(StreamOwned::new(ServerConnection::new(config).unwrap(), plain)),
            None => Box::new(plain),
        };
        Self { stream: BufReader::new(stream), socket, recorder }
    }

    /// How many connections came before this one.
    pub fn number(&self) -> usize {
        self.recorder.connection
    }

    /// Reads and logs the next request. `None` once the client has gone.
    pub fn request(&mut self) -> Option<Request> {
        let request = self.head()?;
        let length = request.header("content-length").first().map_or(0, |length| length.parse().unwrap());
        let mut body = vec![0; length];
        self.stream.read_exact(&mut body).ok()?;
        self.recorder.body(&request, body);
        Some(request)
    }

    /// The same, but leaves the body unread.
    pub fn head(&mut self) -> Option<Request> {
        let first = self.line()?;
        let parts: Vec<_> = first.split(' ').map(str::to_owned).collect();
        let [method, target, version] = parts.try_into().expect("a request line has three parts");
        let mut headers = Vec::new();
        while let Some((name, value)) = self.line()?.split_once(':') {
            headers.push((name.to_lowercase(), value.trim().to_owned()));
        }
        Some(self.recorder.head(Request { method, target, version, headers, ..Request::default() }))
    }

    /// Reads exactly this many bytes.
    pub fn take(&mut self, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes).ok().map(|()| bytes)
    }

    fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        self.stream.read_line(&mut line).ok()?;
        line.strip_suffix("\r\n").map(str::to_owned)
    }

    /// Returns whether the client was still there.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        let stream = self.stream.get_mut();
        stream.write_all(bytes.as_ref()).and_then(|()| stream.flush()).is_ok()
    }

    /// Sends bytes on the socket itself, beneath any TLS.
    pub fn send_raw(&mut self, bytes: &[u8]) {
        _ = self.socket.write_all(bytes);
    }

    /// Sends each piece in a packet of its own, with a pause for the client to read it alone.
    pub fn send_in_pieces(&mut self, bytes: impl AsRef<[u8]>, size: usize, pause: Duration) -> bool {
        bytes.as_ref().chunks(size).all(|piece| {
            std::thread::sleep(pause);
            self.send(piece)
        })
    }

    /// Gives every request the same response until the client leaves.
    pub fn answer_all(&mut self, response: impl AsRef<[u8]>) {
        while self.request().is_some() && self.send(&response) {}
    }

    /// Reads and drops all that comes until the client leaves.
    pub fn ignore(&mut self) {
        _ = io::copy(&mut self.stream, &mut io::sink());
    }

    /// Ends our side and waits for the client's end, so that unread bytes cannot turn the close into a reset.
    pub fn close_gently(&mut self) {
        _ = self.socket.shutdown(Shutdown::Write);
        self.ignore();
    }

    /// Makes the coming close a reset.
    pub fn reset(&mut self) {
        rustix::net::sockopt::set_socket_linger(&self.socket, Some(Duration::ZERO)).unwrap();
    }
}
