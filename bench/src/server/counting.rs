//! The server for races: one fixed response to every request, for as little CPU as we can manage.

use std::net::TcpListener;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail, ensure};
use nix::errno::Errno;

use super::handle::Counters;
use super::requests::RequestCounter;
use crate::ring::{Event, Op, Ring};
use crate::rows::{Reuse, Workload};

/// Responses leave in small batches, so that the generator is never left waiting for a large one.
const BATCH: u32 = 8;
const BUFFERS: u16 = 256;
const BUFFER_BYTES: u32 = 2048;

/// The descriptors that a workload takes, with room for connections that are closing.
pub fn slots(workload: Workload) -> u32 {
    workload.connections + 256
}

pub fn serve(listener: &TcpListener, workload: Workload, counters: &Counters) -> Result<()> {
    let response_bytes = workload.response().len();
    let responses: &[u8] = workload.response().repeat(workload.depth()).leak();
    let closes = workload.reuse == Reuse::Never;
    let receive = if closes { Op::ReceiveOnce } else { Op::ReceiveMany };
    let accept = Op::Accept(listener.as_fd());

    let mut ring = Ring::new(slots(workload), BATCH, BUFFERS, BUFFER_BYTES)?;
    let mut connections = vec![RequestCounter::default(); slots(workload) as usize];
    ring.queue(0, &[accept])?;
    loop {
        match ring.next_event()? {
            Event::Accepted { slot: Ok(slot), armed } => {
                counters.accepted.fetch_add(1, Relaxed);
                connections[slot as usize] = RequestCounter::default();
                ring.queue(slot, &[receive])?;
                if !armed {
                    ring.queue(0, &[accept])?;
                }
            }
            Event::Accepted { slot: Err(Errno::EINVAL), .. } => return Ok(()),
            Event::Accepted { slot: Err(Errno::ENFILE), .. } => bail!("more connections than the row allows"),
            Event::Accepted { slot: Err(error), .. } => bail!("accepting: {error}"),
            Event::Received { slot, bytes: Ok(bytes @ [_, ..]), armed } => {
                let requests = connections[slot as usize].feed(bytes);
                ensure!(requests <= workload.depth(), "{requests} requests in flight on one connection");
                if requests > 0 {
                    counters.requests.fetch_add(requests as u64, Relaxed);
                    if closes {
                        // Closing first leaves TIME_WAIT here, where it takes none of the generator's ports.
                        ring.queue(slot, &[Op::SendLast(responses), Op::Close])?;
                        continue;
                    }
                    ring.queue(slot, &[Op::Send(&responses[..requests * response_bytes])])?;
                }
                if !armed {
                    ring.queue(slot, &[receive])?;
                }
            }
            Event::Received { slot, bytes: Err(Errno::ENOBUFS), .. } => ring.queue(slot, &[receive])?,
            Event::Received { slot, .. } => ring.queue(slot, &[Op::Close])?,
            // A send fails when the generator has gone, which the receive reports too.
            Event::Failed(_) => {}
        }
    }
}
