//! Serves the latest metrics to Prometheus.

use std::io::{self, Read as _, Write as _};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_report::prometheus::{self, Totals};

const MAX_CLIENTS: usize = 16;
const MAX_HEAD_BYTES: usize = 8_192;
const TIMEOUT: Duration = Duration::from_secs(5);

/// A port on loopback, or an address and a port.
pub fn address(text: &str) -> Result<SocketAddr, Invalid> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = port.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    on_loopback.or_else(|_| text.parse()).map_err(|_| {
        Invalid::new(
            "this is neither a port nor an address with one",
            "write it like 9464, or 0.0.0.0:9464 for every interface",
        )
    })
}

/// It serves until the process ends.
#[derive(Clone)]
pub struct Endpoint {
    pub address: SocketAddr,
    page: Arc<Mutex<String>>,
}

impl Endpoint {
    pub fn open(address: SocketAddr) -> Result<Self, Invalid> {
        let open = || {
            let listener = TcpListener::bind(address)?;
            let page = Arc::new(Mutex::new(prometheus::metrics(&Totals::default(), None)));
            let endpoint = Self { address: listener.local_addr()?, page };
            let served = endpoint.clone();
            std::thread::Builder::new().name("metrics".to_owned()).spawn(move || served.serve(&listener))?;
            io::Result::Ok(endpoint)
        };
        open().map_err(|error| {
            let cause = format!("cannot listen on {address} ({})", error.kind());
            Invalid::new(cause, "give a free port on an address of this machine").at("--prometheus")
        })
    }

    pub(super) fn publish(&self, page: String) {
        *self.page.lock().unwrap_or_else(PoisonError::into_inner) = page;
    }

    fn serve(&self, listener: &TcpListener) {
        let clients = Arc::new(());
        for client in listener.incoming() {
            match client {
                Ok(client) if Arc::strong_count(&clients) <= MAX_CLIENTS => {
                    let (endpoint, counted) = (self.clone(), Arc::clone(&clients));
                    let _ =
                        std::thread::Builder::new().spawn(move || drop((endpoint.respond(client), counted)));
                }
                Ok(_) => {}
                // The load may have taken every descriptor, and trying again at once would take a core from it.
                Err(_) => std::thread::sleep(Duration::from_millis(100)),
            }
        }
    }

    fn respond(&self, mut client: TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(TIMEOUT))?;
        client.set_write_timeout(Some(TIMEOUT))?;
        let (mut head, mut length) = ([0; MAX_HEAD_BYTES], 0);
        while !head[..length].windows(4).any(|end| end == b"\r\n\r\n") {
            match client.read(&mut head[length..])? {
                0 => return Ok(()),
                read => length += read,
            }
        }
        let mut tokens = head[..length].split(|byte| b" ?".contains(byte));
        let (method, path) = (tokens.next().unwrap_or_default(), tokens.next().unwrap_or_default());
        let (status, body) = match (method, path) {
            (b"GET" | b"HEAD", b"/metrics") => {
                ("200 OK", self.page.lock().unwrap_or_else(PoisonError::into_inner).clone())
            }
            _ => ("404 Not Found", "The metrics are at /metrics.\n".to_owned()),
        };
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\n\
             Connection: close\r\n\r\n{}",
            body.len(),
            if method == b"HEAD" { "" } else { &body },
        );
        client.write_all(response.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_on_loopback_unless_an_address_is_given() {
        let read = ["9464", ":9464", "localhost:9464", "0.0.0.0:9464", "[::1]:9464"]
            .map(|text| address(text).unwrap().to_string());
        assert_eq!(
            read,
            ["127.0.0.1:9464", "127.0.0.1:9464", "127.0.0.1:9464", "0.0.0.0:9464", "[::1]:9464"]
        );
        assert!(["", "70000", "a.test:80", "0.0.0.0"].iter().all(|text| address(text).is_err()));
    }
}
