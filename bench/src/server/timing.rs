//! The server for pacing. It notes when the kernel received each request, so its own delays in reading add nothing.

use std::collections::HashMap;
use std::io::{IoSliceMut, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt};
use nix::sys::time::TimeSpec;

use super::handle::Counters;
use super::requests::RequestCounter;
use crate::rows::Workload;

const LISTENER: u64 = u64::MAX;

/// Returns each request's time of arrival, in the order of reading. The first few may have none, while the kernel
/// is turning timestamps on.
pub fn serve(
    listener: &TcpListener,
    workload: Workload,
    counters: &Counters,
) -> Result<Vec<Option<Duration>>> {
    setsockopt(listener, sockopt::ReceiveTimestampns, &true)?;
    let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
    epoll.add(listener, EpollEvent::new(EpollFlags::EPOLLIN, LISTENER))?;
    let response = workload.response();
    let mut connections = HashMap::new();
    let mut arrivals = Vec::new();
    let mut events = [EpollEvent::empty(); 64];
    let mut buffer = [0; 2048];
    loop {
        let ready = match epoll.wait(&mut events, EpollTimeout::NONE) {
            Err(Errno::EINTR) => continue,
            ready => ready?,
        };
        for event in &events[..ready] {
            if let Some((stream, counter)) = connections.get_mut(&event.data()) {
                let Some((length, arrived)) = receive(stream, &mut buffer) else {
                    connections.remove(&event.data());
                    continue;
                };
                for _ in 0..RequestCounter::feed(counter, &buffer[..length]) {
                    arrivals.push(arrived);
                    counters.requests.fetch_add(1, Relaxed);
                    // This fails when the generator has gone, which the next read reports too.
                    let _ = stream.write_all(&response);
                }
            } else if event.events().contains(EpollFlags::EPOLLHUP) {
                return Ok(arrivals);
            } else if let Ok((stream, _)) = listener.accept() {
                let id = counters.accepted.fetch_add(1, Relaxed);
                setsockopt(&stream, sockopt::ReceiveTimestampns, &true)?;
                epoll.add(&stream, EpollEvent::new(EpollFlags::EPOLLIN, id))?;
                connections.insert(id, (stream, RequestCounter::default()));
            }
        }
    }
}

/// How many bytes were read and when they arrived, or nothing once the connection has ended.
fn receive(stream: &TcpStream, buffer: &mut [u8]) -> Option<(usize, Option<Duration>)> {
    let mut control = nix::cmsg_space!(TimeSpec);
    let mut parts = [IoSliceMut::new(buffer)];
    let message =
        recvmsg::<()>(stream.as_raw_fd(), &mut parts, Some(&mut control), MsgFlags::empty()).ok()?;
    let arrived = message.cmsgs().ok()?.find_map(|control| match control {
        ControlMessageOwned::ScmTimestampns(time) => Some(time.into()),
        _ => None,
    });
    (message.bytes > 0).then_some((message.bytes, arrived))
}
