//! Sockets from the tables in /proc/net: the last resort, open to every user in every namespace.
//!
//! The kernel is slow to generate them, so only the start of each is read, where the listeners are. They lack a
//! queue's limit, a connection's traffic and the peer of a Unix socket.
//!
//! They are parsed here, because procfs-core drops the TIME_WAIT timer and the flag that marks a Unix listener, and cuts
//! a socket's path at its first space.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::Shaper;

use super::socket::{
    Address, Families, ListeningSocket, MAX_CONNECTIONS, MIN_UNREAD_BYTES, SocketSource, TIME_WAIT_SECONDS,
    TcpEnd, TcpState, UnixConnection, canonical,
};
use crate::machine::Machine;
use crate::procfs::TICKS_PER_SECOND;

const LINE_BYTES: usize = 180;
const MAX_LISTENERS: usize = 200;

pub struct ProcTables {
    machine: Machine,
    folder: String,
}

impl ProcTables {
    pub fn new(machine: Machine, folder: String) -> Self {
        Self { machine, folder }
    }

    fn head_of(&self, table: &str, lines: usize) -> io::Result<String> {
        let mut text = Vec::new();
        match self.machine.fs().read_range(
            &format!("{}/{table}", self.folder),
            0,
            (lines * LINE_BYTES) as u64,
            &mut text,
        ) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => text.truncate(text.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)),
        }
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    fn tcp_rows(&self, state: &str, lines: usize) -> io::Result<Vec<TcpRow>> {
        let tables = [self.head_of("tcp", lines)?, self.head_of("tcp6", lines)?];
        Ok(tables.iter().flat_map(|table| table.lines()).filter_map(|line| tcp_row(line, state)).collect())
    }
}

impl SocketSource for ProcTables {
    fn listeners(&mut self, families: Families) -> io::Result<Vec<ListeningSocket>> {
        let mut all = Vec::new();
        if families.tcp {
            all.extend(self.tcp_rows("0A", MAX_LISTENERS)?.into_iter().map(|TcpRow { end, queue, uid }| {
                ListeningSocket {
                    address: Address::Tcp(end.local),
                    inode: end.inode,
                    uid,
                    queue,
                    limit: None,
                    drops: None,
                }
            }));
        }
        if families.unix {
            all.extend(unix_listeners(&self.head_of("unix", MAX_CONNECTIONS)?));
        }
        Ok(all)
    }

    fn tcp(&mut self, state: TcpState, except: &[SocketAddr], limit: usize) -> io::Result<Vec<TcpEnd>> {
        let rows = self.tcp_rows(if state == TcpState::Established { "01" } else { "06" }, limit)?;
        Ok(rows.into_iter().map(|row| row.end).filter(|end| !end.leads_to(except)).take(limit).collect())
    }

    fn unix(&mut self) -> io::Result<Vec<UnixConnection>> {
        Ok(Vec::new())
    }

    fn shapers(&mut self) -> io::Result<BTreeMap<String, Shaper>> {
        Ok(BTreeMap::new())
    }
}

#[derive(Debug, PartialEq)]
struct TcpRow {
    end: TcpEnd,
    /// Its receive queue: for a listener, the connections that wait.
    queue: u64,
    uid: Option<u32>,
}

/// `None` unless the socket is in the wanted state.
fn tcp_row(line: &str, wanted: &str) -> Option<TcpRow> {
    let words: Vec<&str> = line.split_whitespace().take(10).collect();
    let [_, local, peer, state, queues, timer, _, uid, _, inode] = words[..] else { return None };
    if state != wanted {
        return None;
    }
    let second_half = |pair: &str| u64::from_str_radix(pair.split_once(':')?.1, 16).ok();
    let closed_for = TIME_WAIT_SECONDS - second_half(timer)? as f64 / TICKS_PER_SECOND;
    let (local, peer, inode, queue) =
        (address(local)?, address(peer)?, inode.parse().ok()?, second_half(queues)?);
    let end = TcpEnd { local, peer, inode, closed_for, has_unread: queue >= MIN_UNREAD_BYTES, traffic: None };
    Some(TcpRow { end, queue, uid: uid.parse().ok() })
}

/// An address is written as 32-bit words in the machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (ip, port) = text.split_once(':')?;
    let port = u16::from_str_radix(port, 16).ok()?;
    let word = |at: usize| u32::from_str_radix(ip.get(at * 8..at * 8 + 8)?, 16).ok().map(u32::to_ne_bytes);
    if ip.len() == 8 {
        return Some(canonical(word(0)?, port));
    }
    let octets: [u8; 16] = [word(0)?, word(1)?, word(2)?, word(3)?].concat().try_into().ok()?;
    Some(canonical(octets, port))
}

/// A connection that waits to be accepted is listed under its listener's name, as connecting.
fn unix_listeners(table: &str) -> Vec<ListeningSocket> {
    const ACCEPTING: &str = "00010000";
    const CONNECTING: &str = "02";
    let (mut inodes, mut queues) = (Vec::new(), BTreeMap::<String, u64>::new());
    for line in table.lines() {
        match &line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, _, _, ACCEPTING, _, _, inode, name @ ..] => {
                inodes.push((name.join(" "), inode.parse().unwrap_or(0)))
            }
            [_, _, _, _, _, CONNECTING, _, name @ ..] => *queues.entry(name.join(" ")).or_default() += 1,
            _ => {}
        }
    }
    let listener = |(name, inode)| {
        let queue = queues.get(&name).copied().unwrap_or(0);
        ListeningSocket { address: Address::Unix(name), inode, uid: None, queue, limit: None, drops: None }
    };
    inodes.into_iter().map(listener).collect()
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn reads_a_closed_connection_of_a_dual_stack_server() {
        let line = "  4: 0000000000000000FFFF00000100007F:2328 00000000000000000000000001000000:C350 06 \
                    00000000:00000000 03:0000173E 00000000     0        0 0 3 0000000000000000";
        let end = tcp_row(line, "06").unwrap().end;
        assert_eq!(
            [end.local, end.peer].map(|address| address.to_string()),
            ["127.0.0.1:9000", "[::1]:50000"]
        );
        assert_eq!(end.closed_for, 0.5);
        assert_eq!(tcp_row(line, "01"), None);
    }
}
