//! Every source is checked against real sockets.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt as _;
use std::os::unix::net::{self, UnixListener, UnixStream};
use std::process::Command;

use super::socket::{SocketSource, UnixConnection};
use super::*;
use crate::machine::Machine;

fn inode(socket: impl AsFd) -> u64 {
    rustix::fs::fstat(socket).unwrap().st_ino
}

/// Opens real sockets, and checks what a source reports. Only /proc is not `complete`: it has no limits or peers.
fn sees_real_sockets(source: &mut dyn SocketSource, complete: bool) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a b.sock").to_str().unwrap().to_owned();
    let (tcp, unix) = (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(&path).unwrap());
    let address = tcp.local_addr().unwrap();
    rustix::net::listen(&tcp, 7).unwrap();
    rustix::net::listen(&unix, 9).unwrap();

    let mut closed = TcpStream::connect(address).unwrap();
    drop(tcp.accept().unwrap());
    assert_eq!(closed.read(&mut [0]).unwrap(), 0);
    drop(closed);
    let tcp_clients = [(); 2].map(|()| TcpStream::connect(address).unwrap());
    let unix_clients = [(); 4].map(|()| UnixStream::connect(&path).unwrap());
    let _accepted = unix.accept().unwrap();

    let name = format!("plimsoll-{}", fastrand::u64(..));
    let in_abstract = UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(&name).unwrap()).unwrap();

    let listeners = source.listeners(Families::BOTH).unwrap();
    let seen = |address| listeners.iter().find(|l| l.address == address).map(|l| (l.inode, l.queue, l.limit));
    assert_eq!(seen(Address::Tcp(address)), Some((inode(&tcp), 2, complete.then_some(7))));
    assert_eq!(seen(Address::Unix(path.clone())), Some((inode(&unix), 3, complete.then_some(9))));
    assert_eq!(seen(Address::Unix(format!("@{name}"))).unwrap().0, inode(&in_abstract));
    let drops = listeners.iter().find(|l| l.address == Address::Tcp(address)).unwrap().drops;
    assert_eq!(drops, complete.then_some(0));

    let ours = |end: &&TcpEnd| end.peer == address || end.local == address;
    assert_eq!(
        source.tcp(TcpState::Established, &[address], MAX_CONNECTIONS).unwrap().iter().find(ours),
        None
    );
    if complete {
        let connection =
            UnixConnection { server: path, client_inode: inode(&unix_clients[0]), has_unread: false };
        assert!(source.unix().unwrap().contains(&connection));
    }
    // On a machine with very many connections, ours may fall outside the sample.
    let ends = source.tcp(TcpState::Established, &[], MAX_CONNECTIONS).unwrap();
    let held = ends.iter().any(|end| end.peer == address && end.inode == inode(&tcp_clients[0]));
    assert!(held || ends.len() == MAX_CONNECTIONS || !complete);
    let ends = source.tcp(TcpState::TimeWait, &[], MAX_CONNECTIONS).unwrap();
    let recent = ends.iter().filter(ours).any(|end| end.closed_for < 30.0);
    assert!(recent || ends.len() == MAX_CONNECTIONS || !complete);
}

/// The exchanges are so fast that the kernel's clock cannot order them.
fn sees_who_sent_last(source: &mut dyn SocketSource) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let mut server = listener.accept().unwrap().0;
    let addresses = [&client, &server].map(|socket| socket.local_addr().unwrap());
    let send = |from: &mut TcpStream, to: &mut TcpStream| {
        from.write_all(b"x").unwrap();
        to.read_exact(&mut [0]).unwrap();
    };
    let mut client_waits = || {
        let ends = source.tcp(TcpState::Established, &[], 1 << 20).unwrap();
        let [ours, theirs] = [(0, 1), (1, 0)].map(|(local, peer)| {
            let is_it = |end: &&TcpEnd| (end.local, end.peer) == (addresses[local], addresses[peer]);
            ends.iter().find(is_it).unwrap().traffic.unwrap()
        });
        let ends = Ends { connection: 1, server_port: 1, client: Some(&ours), server: Some(&theirs) };
        (Turns::default().client_sent_last(&ends).unwrap(), ours.round_trips())
    };
    for _ in 0..50 {
        send(&mut client, &mut server);
        send(&mut server, &mut client);
    }
    send(&mut client, &mut server);
    assert_eq!(client_waits(), (true, 50));
    send(&mut server, &mut client);
    assert_eq!(client_waits(), (false, 51));
}

#[test]
fn netlink_sees_real_sockets() {
    sees_who_sent_last(&mut sock_diag::SockDiag::open(None).unwrap());
    sees_real_sockets(&mut sock_diag::SockDiag::open(None).unwrap(), true);
}

#[test]
fn proc_sees_real_sockets() {
    sees_real_sockets(&mut proc_tables::ProcTables::new(Machine::local(), "/proc/net".to_owned()), false);
}

#[test]
#[ignore = "needs iproute2"]
fn ss_sees_real_sockets() {
    let machine = Machine::through("shell".to_owned(), Command::new("sh")).unwrap();
    let mut source = iproute2::Iproute2::find(machine.shell().unwrap(), None).unwrap().unwrap();
    sees_real_sockets(&mut source, true);
    sees_who_sent_last(&mut source);
}

#[test]
fn a_connection_reaches_the_closest_listener() {
    let mut namespace = Namespace::open(&Machine::local(), None).unwrap();
    let address = |text: &str| Address::Tcp(text.parse().unwrap());
    let socket = |text| ListeningSocket {
        address: address(text),
        inode: 1,
        uid: None,
        queue: 0,
        limit: None,
        drops: None,
    };
    namespace.listening =
        ["0.0.0.0:80", "127.0.0.2:80", "[::]:80", "[::]:81", "0.0.0.0:82"].map(socket).to_vec();
    let reached = |text: &str| namespace.listener_for(text.parse().unwrap());
    assert_eq!(reached("127.0.0.2:80"), Some(address("127.0.0.2:80")));
    assert_eq!(reached("127.0.0.1:80"), Some(address("0.0.0.0:80")));
    assert_eq!(reached("127.0.0.1:81"), Some(address("[::]:81")));
    assert_eq!(reached("[::1]:82"), None);
}
