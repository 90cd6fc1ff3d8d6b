//! The floor in HTTP/1.1.

use std::io::{Read, Write};
use std::net::{SocketAddrV4, TcpStream};
use std::time::Duration;

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::sys::prctl::set_timerslack;
use nix::sys::socket::SockaddrIn;
use nix::time::{ClockId, ClockNanosleepFlags, clock_nanosleep};

use crate::ring::{Event, Op, Ring};
use crate::rows::{Reuse, Workload};

pub const BATCH: u32 = 16;
pub const BUFFERS: u16 = 256;

pub fn closed_loop(workload: Workload, server: SocketAddrV4, request: &str) -> Result<()> {
    let expected = workload.response().len() * workload.depth();
    let send = Op::Send(request.repeat(workload.depth()).leak().as_bytes());
    let connect = Op::Connect(Box::leak(Box::new(SockaddrIn::from(server))));
    let reconnects = workload.reuse == Reuse::Never;
    let receive = if reconnects { Op::ReceiveOnce } else { Op::ReceiveMany };

    let mut ring = Ring::new(workload.connections, BATCH, BUFFERS, expected.next_power_of_two().try_into()?)?;
    let mut received = vec![0; workload.connections as usize];
    for slot in 0..workload.connections {
        ring.queue(slot, &[Op::Socket, connect, send, receive])?;
    }
    loop {
        let (slot, length, armed) = match ring.next_event()? {
            Event::Received { bytes: Ok([]), .. } => bail!("the server closed a connection"),
            Event::Received { slot, bytes: Ok(bytes), armed } => (slot, bytes.len(), armed),
            Event::Received { slot, bytes: Err(Errno::ENOBUFS), armed } => (slot, 0, armed),
            Event::Received { bytes: Err(error), .. } | Event::Failed(error) => bail!(error),
            Event::Accepted { .. } => bail!("a client accepts nothing"),
        };
        let received = &mut received[slot as usize];
        *received += length;
        if *received == expected {
            *received = 0;
            if reconnects {
                ring.queue(slot, &[Op::Close, Op::Socket, Op::DelayAcks, connect, send, receive])?;
                continue;
            }
            ring.queue(slot, &[send])?;
        }
        if !armed {
            ring.queue(slot, &[receive])?;
        }
    }
}

/// Sleeps to each deadline and writes, on each connection in turn.
pub fn paced(workload: Workload, server: SocketAddrV4, request: &str, per_second: u32) -> Result<()> {
    // By default the kernel may wake a sleeper 50 µs late.
    set_timerslack(1)?;
    let mut response = workload.response();
    let mut connections = Vec::new();
    for _ in 0..workload.connections {
        let mut connection = TcpStream::connect(server)?;
        connection.write_all(request.as_bytes())?;
        connections.push(connection);
    }
    let gap = (Duration::from_secs(1) / per_second).into();
    let mut due = ClockId::CLOCK_MONOTONIC.now()?;
    loop {
        for connection in &mut connections {
            connection.read_exact(&mut response)?;
            due = due + gap;
            clock_nanosleep(ClockId::CLOCK_MONOTONIC, ClockNanosleepFlags::TIMER_ABSTIME, &due)?;
            connection.write_all(request.as_bytes())?;
        }
    }
}
