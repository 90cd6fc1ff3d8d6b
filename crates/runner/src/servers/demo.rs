//! A server with a known limit, for the demo: a few server workers, each busy for a fixed time with a request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt as _;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_model::Invalid;

pub const WORKERS: usize = 4;
pub const SERVICE_TIME: Duration = Duration::from_millis(5);

const RESPONSE: &[u8] = b"HTTP/1.1 200 OK\r\nServer: plimsoll-demo\r\nContent-Length: 5\r\n\r\nahoy\n";

/// When each worker is next free.
type Pool = Mutex<[Instant; WORKERS]>;

/// The server, in a process of its own so that it can be watched like any other. It ends with its standard input.
pub struct DemoServer {
    pub address: SocketAddr,
    process: Child,
}

pub fn start() -> Result<DemoServer, Invalid> {
    spawn().map_err(cannot_start)
}

fn spawn() -> io::Result<DemoServer> {
    let mut command = Command::new(std::env::current_exe()?);
    // In a group of its own, Ctrl-C does not end it in the middle of a trial.
    command.arg("demo-server").process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut process = command.spawn()?;
    let mut line = String::new();
    BufReader::new(process.stdout.take().expect("it was piped")).read_line(&mut line)?;
    Ok(DemoServer {
        address: line.trim().parse().map_err(|_| io::Error::other("it did not listen"))?,
        process,
    })
}

impl Drop for DemoServer {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.wait();
    }
}

/// Serves on a free loopback port until `input` ends. It writes the address to `output` first.
pub fn serve(mut input: impl Read, mut output: impl Write) -> Result<(), Invalid> {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"demo-server");
    let served = listen().and_then(|address| writeln!(output, "{address}"));
    served.and_then(|()| io::copy(&mut input, &mut io::sink())).map(drop).map_err(cannot_start)
}

fn cannot_start(error: io::Error) -> Invalid {
    Invalid::new(format!("the demo's server cannot start: {error}"), "check that 127.0.0.1 is up")
}

fn listen() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let pool = Arc::new(Mutex::new([Instant::now(); WORKERS]));
    thread::Builder::new().spawn(move || {
        for stream in listener.incoming().flatten() {
            let pool = Arc::clone(&pool);
            // A connection that gets no thread is closed, and its client counts an error.
            drop(thread::Builder::new().spawn(move || serve_connection(&stream, &pool)));
        }
    })?;
    Ok(address)
}

fn serve_connection(mut stream: &TcpStream, pool: &Pool) -> io::Result<()> {
    for line in BufReader::new(stream).lines() {
        if line?.is_empty() {
            thread::sleep(reserve_worker(pool).saturating_duration_since(Instant::now()));
            stream.write_all(RESPONSE)?;
        }
    }
    Ok(())
}

/// Takes the worker that is free soonest, and returns when it will have finished.
fn reserve_worker(pool: &Pool) -> Instant {
    let mut free_at = pool.lock().unwrap_or_else(PoisonError::into_inner);
    free_at.sort_unstable();
    free_at[0] = free_at[0].max(Instant::now()) + SERVICE_TIME;
    free_at[0]
}
