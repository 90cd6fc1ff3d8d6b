//! One network namespace.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr};

use super::iproute2::Iproute2;
use super::proc_tables::ProcTables;
use super::socket::{Address, Families, ListeningSocket, SocketSource};
use crate::machine::Machine;
use crate::procfs::network;

pub struct Namespace {
    /// Identifies the namespace, even for a user who may not enter it.
    pub id: u64,
    /// The process through which it is read. `None` for the one that the machine is watched from.
    pub member: Option<u32>,
    /// Where its files are: `/proc/net`, or `/proc/PID/net` of a process inside it.
    pub folder: String,
    pub addresses: BTreeSet<IpAddr>,
    /// As of the last `refresh_listening`.
    pub listening: Vec<ListeningSocket>,
    pub source: Box<dyn SocketSource>,
}

impl Namespace {
    /// The namespace of a process, or the one that the machine is watched from.
    pub fn open(machine: &Machine, pid: Option<u32>) -> io::Result<Self> {
        let folder = Self::folder_of(pid);
        let id = Self::ids(machine, &[pid])?[0].unwrap_or(0);
        let addresses = Self::addresses_of(machine, pid)?;
        let source = socket_source(machine, pid)?;
        Ok(Self { id, member: pid, folder, addresses, listening: Vec::new(), source })
    }

    /// Each namespace has its own entries in /proc, and anyone may read their inodes.
    pub fn ids(machine: &Machine, pids: &[Option<u32>]) -> io::Result<Vec<Option<u64>>> {
        let paths: Vec<String> = pids.iter().map(|pid| Self::folder_of(*pid) + "/dev").collect();
        Ok(machine.fs().stat_all(&paths)?.into_iter().map(|state| state.map(|state| state.inode)).collect())
    }

    pub fn addresses_of(machine: &Machine, pid: Option<u32>) -> io::Result<BTreeSet<IpAddr>> {
        let folder = Self::folder_of(pid);
        let [v4, v6] =
            machine.fs().read_each(["fib_trie", "if_inet6"].map(|name| format!("{folder}/{name}")))?;
        Ok(network::local_addresses(&v4, &v6))
    }

    pub fn folder_of(pid: Option<u32>) -> String {
        pid.map_or_else(|| "/proc/net".to_owned(), |pid| format!("/proc/{pid}/net"))
    }

    /// Whether a connection from inside to this address stays inside.
    pub fn has(&self, address: IpAddr) -> bool {
        address.is_loopback() || address.is_unspecified() || self.addresses.contains(&address)
    }

    pub fn refresh_listening(&mut self) -> io::Result<()> {
        self.listening = self.source.listeners(Families::BOTH)?;
        Ok(())
    }

    /// The address of the listener that a connection to one of this namespace's addresses reaches.
    pub fn listener_for(&self, destination: SocketAddr) -> Option<Address> {
        let score = |socket: &ListeningSocket| {
            let Address::Tcp(bound) = socket.address else { return None };
            let closeness = match bound.ip() {
                _ if bound.port() != destination.port() => return None,
                ip if ip == destination.ip() => 3,
                ip if ip.is_unspecified() && ip.is_ipv4() == destination.is_ipv4() => 2,
                ip if ip.is_unspecified() && ip.is_ipv6() => 1,
                // Linux treats a connection to 0.0.0.0 as one to the loopback.
                ip if ip.is_loopback() && destination.ip().is_unspecified() => 0,
                _ => return None,
            };
            Some((closeness, bound))
        };
        self.listening.iter().filter_map(score).max().map(|(_, bound)| Address::Tcp(bound))
    }
}

/// The cheapest source that is available.
fn socket_source(machine: &Machine, pid: Option<u32>) -> io::Result<Box<dyn SocketSource>> {
    if let Some(shell) = machine.shell()
        && let Some(iproute2) = Iproute2::find(shell, pid)?
    {
        return Ok(Box::new(iproute2));
    }
    #[cfg(target_os = "linux")]
    if machine.is_local()
        && let Ok(sock_diag) = super::sock_diag::SockDiag::open(pid)
    {
        return Ok(Box::new(sock_diag));
    }
    tracing::debug!(machine = machine.name(), pid, "falling back to /proc/net for sockets");
    Ok(Box::new(ProcTables::new(machine.clone(), Namespace::folder_of(pid))))
}
