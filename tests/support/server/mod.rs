//! Servers inside the test's process, which log all that they receive.
//!
//! [`Server::http`] is hyper, an implementation independent of ours. [`Server::scripted`] sends whatever bytes
//! a test likes. Either gives each connection a thread, and uses TLS if asked.

mod http;
mod log;
mod scripted;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_rustls::rustls::ServerConfig;

use super::checks::wait_until;
use super::port::Port;
pub use http::Response;
use log::Recorder;
pub use log::{Handshake, Log, Request};
pub use scripted::{OK, Peer};

pub struct Server {
    pub address: SocketAddr,
    secure: bool,
    log: Arc<Mutex<Log>>,
    stopping: Arc<AtomicBool>,
    acceptor: Option<JoinHandle<()>>,
}

impl Server {
    /// Responds to everything with a 200 and the body `ok`.
    pub fn ok() -> Self {
        Self::http(|_| Response::ok())
    }

    pub fn http(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::on(Port::new()).http(handler)
    }

    /// Runs `script` for each connection, and closes the connection when it returns.
    pub fn scripted(script: impl Fn(&mut Peer) + Send + Sync + 'static) -> Self {
        Self::on(Port::new()).scripted(script)
    }

    pub fn on(port: Port) -> Builder {
        Builder { port, tls: None }
    }

    pub fn tls(config: ServerConfig) -> Builder {
        Builder { port: Port::new(), tls: Some(Arc::new(config)) }
    }

    pub fn url(&self) -> String {
        self.url_of("/")
    }

    pub fn url_of(&self, path: &str) -> String {
        format!("{}://{}{path}", if self.secure { "https" } else { "http" }, self.address)
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        wait_until("the requests arrive", || self.log.lock().unwrap().requests.len() >= count);
    }

    /// All that it received. Call it once the client has gone: it reads every connection to its end first.
    pub fn finish(mut self) -> Log {
        self.stopping.store(true, Ordering::SeqCst);
        let acceptor = self.acceptor.take().unwrap();
        wait_until("the server's connections end", || acceptor.is_finished());
        acceptor.join().expect("the server did not panic");
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
    }
}

pub struct Builder {
    port: Port,
    tls: Option<Arc<ServerConfig>>,
}

impl Builder {
    pub fn ok(self) -> Server {
        self.http(|_| Response::ok())
    }

    pub fn http(self, handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Server {
        let tls = self.tls.clone();
        self.start(move |stream, recorder| http::serve(stream, tls.clone(), &recorder, &handler))
    }

    pub fn scripted(self, script: impl Fn(&mut Peer) + Send + Sync + 'static) -> Server {
        let tls = self.tls.clone();
        self.start(move |stream, recorder| script(&mut Peer::new(stream, tls.clone(), recorder)))
    }

    fn start(self, serve: impl Fn(TcpStream, Recorder) + Send + Sync + 'static) -> Server {
        // Several servers with hundreds of connections each would pass the usual soft limit of 1,024.
        let maximum = getrlimit(Resource::Nofile).maximum;
        _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });

        let address = self.port.address;
        let listener = self.port.listen(1_024);
        let (log, stopping) = (Arc::default(), Arc::default());
        let acceptor = thread::spawn({
            let (log, stopping) = (Arc::clone(&log), Arc::clone(&stopping));
            move || accept_until_stopped(listener, &log, &stopping, &serve)
        });
        Server { address, secure: self.tls.is_some(), log, stopping, acceptor: Some(acceptor) }
    }
}

fn accept_until_stopped(
    listener: TcpListener,
    log: &Arc<Mutex<Log>>,
    stopping: &AtomicBool,
    serve: &(impl Fn(TcpStream, Recorder) + Sync),
) {
    const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
    thread::scope(move |scope| {
        loop {
            // Read before the poll, so that every connection made before the stop is still accepted.
            let is_last_poll = stopping.load(Ordering::SeqCst);
            match poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&TICK)) {
                Ok(0) if is_last_poll => return,
                Ok(0) | Err(_) => continue,
                Ok(_) => {}
            }
            let (stream, client) = listener.accept().unwrap();
            stream.set_nodelay(true).unwrap();
            let recorder = Recorder::connected(log, client);
            scope.spawn(move || serve(stream, recorder));
        }
    });
}
