//! The driver against real sockets. Where io_uring is blocked there is nothing to test.

use std::io::Read;
use std::net::{TcpListener, TcpStream};

use super::*;
use crate::clock::SECOND;
use crate::driver::Tuning;
use plimsoll_proto::session::SHORT_SEND;

struct Rig {
    driver: UringDriver<'static>,
    listener: TcpListener,
}

impl Rig {
    fn new() -> Option<Self> {
        let driver = UringDriver::new(Ring::new().ok()?, Clock::start()).unwrap();
        Some(Self { driver, listener: TcpListener::bind("127.0.0.1:0").unwrap() })
    }

    /// Our end and the server's.
    fn connect(&mut self) -> (SocketId, TcpStream) {
        let route =
            Route { address: self.listener.local_addr().unwrap(), source: None, tuning: Tuning::default() };
        let socket = self.driver.connect(0, route).unwrap();
        assert!(matches!(self.events_within(10 * SECOND)[..], [EventKind::Connected]));
        let (theirs, _) = self.listener.accept().unwrap();
        theirs.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
        (socket, theirs)
    }

    /// The events of the first wait that has any.
    fn events_within(&mut self, time: Nanos) -> Vec<EventKind> {
        let deadline = self.driver.now() + time;
        loop {
            self.driver.wait(deadline).unwrap();
            let events = Vec::from_iter(std::iter::from_fn(|| Some(self.driver.next_event()?.kind)));
            if !events.is_empty() || self.driver.now() >= deadline {
                return events;
            }
        }
    }
}

#[test]
fn one_turn_may_send_more_short_bytes_than_the_outbox_holds() {
    let Some(mut rig) = Rig::new() else { return };
    let pairs: Vec<_> = (0..50).map(|_| rig.connect()).collect();
    for (number, (socket, _)) in pairs.iter().enumerate() {
        rig.driver.send_short(*socket, &vec![number as u8; SHORT_SEND - number]);
    }
    assert!(rig.events_within(0).is_empty());
    for (number, (_, mut theirs)) in pairs.into_iter().enumerate() {
        let mut bytes = vec![0xff; SHORT_SEND - number];
        theirs.read_exact(&mut bytes).unwrap();
        assert!(bytes.iter().all(|byte| *byte == number as u8), "socket {number}");
    }
}
