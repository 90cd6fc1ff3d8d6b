//! The real drivers against real sockets, in what a whole run seldom reaches.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::*;
use crate::clock::{Clock, MILLISECOND};

/// Returns the driver's end and the server's.
fn connect<'p>(driver: &mut impl Driver<'p>) -> (SocketId, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let tuning = Tuning { buffers: Some(1 << 20), ..Tuning::default() };
    let route = Route { address: listener.local_addr().unwrap(), source: None, tuning };
    let socket = driver.connect(0, route).unwrap();
    while !matches!(turn(driver)[..], [EventKind::Connected]) {}
    // The handshake's last step is held back for the first request.
    driver.send_short(socket, b"x");
    turn(driver);
    let (server, _) = listener.accept().unwrap();
    server.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    (socket, server)
}

fn turn<'p>(driver: &mut impl Driver<'p>) -> Vec<EventKind> {
    driver.wait(driver.now() + MILLISECOND).unwrap();
    std::iter::from_fn(|| driver.next_event()).map(|event| event.kind).collect()
}

fn poll_driver() -> PollDriver<'static> {
    PollDriver::new(Poller::new().unwrap(), Clock::start())
}

#[test]
fn a_panic_in_the_middle_of_a_send_ends_the_connection_and_sends_no_other_bytes() {
    const LENGTH: usize = 32 << 20;
    fn check(mut driver: impl Driver<'static>) {
        let (socket, mut server) = connect(&mut driver);
        driver.send(socket, vec![b'x'; LENGTH].into());
        assert!(turn(&mut driver).is_empty());
        let unwound = catch_unwind(AssertUnwindSafe(move || {
            let _dropped = driver;
            std::panic::resume_unwind(Box::new(()))
        }));
        assert!(unwound.is_err());
        let mut received = Vec::new();
        server.read_to_end(&mut received).unwrap();
        assert!((2..LENGTH).contains(&received.len()) && received.iter().all(|byte| *byte == b'x'));
    }
    check(poll_driver());
    #[cfg(target_os = "linux")]
    if let Ok(ring) = uring::Ring::new() {
        check(UringDriver::new(ring, Clock::start()).unwrap());
    }
}

#[test]
fn a_server_that_never_pauses_gets_one_read_a_turn() {
    let mut driver = poll_driver();
    let (_, mut server) = connect(&mut driver);
    server.set_nonblocking(true).unwrap();
    let mut reads = 0;
    for _ in 0..50 {
        while server.write(&[0; 65_536]).is_ok() {}
        let events = turn(&mut driver);
        assert!(matches!(events[..], [] | [EventKind::Received]), "{events:?}");
        reads += events.len();
    }
    assert!(reads > 0);
}
