//! The floor over TLS. It must encrypt each request, since no two records may be alike, but it decrypts nothing: it
//! knows how long a response's record is, and counts its bytes.

use std::io::{Read, Write};
use std::net::{SocketAddrV4, TcpStream};

use anyhow::{Result, ensure};
use plimsoll_proto::tls::{Config, Offer, Session, Trust};

use super::http1::{BATCH, BUFFERS};
use crate::ring::Ring;
use crate::rows::Workload;

const BUFFER_BYTES: u32 = 1_024;

pub fn closed_loop(workload: Workload, server: SocketAddrV4, request: &str) -> Result<()> {
    let client = Config::new(&server.ip().to_string(), Trust::Any, None, false, Offer::default())?.client();
    let mut ring = Ring::new(workload.connections, BATCH, BUFFERS, BUFFER_BYTES)?;
    let (mut sessions, mut expected) = (Vec::new(), 0);
    for slot in 0..workload.connections {
        let (mut socket, mut session) = (TcpStream::connect(server)?, client.begin()?);
        socket.set_nodelay(true)?;
        // The first response comes with the handshake and the server's tickets. The second is like all later ones.
        for _ in 0..2 {
            expected = exchange(&mut socket, &mut session, request, workload.body_bytes)?;
        }
        ring.adopt(slot, socket)?;
        ring.send_copy(slot, &session.encrypt(request.as_bytes()))?;
        sessions.push((session, 0));
    }
    loop {
        let (slot, bytes) = ring.next_bytes()?;
        let (session, received) = &mut sessions[slot as usize];
        *received += bytes.len();
        if *received >= expected {
            ensure!(std::mem::take(received) == expected, "the responses are not all of one length");
            ring.send_copy(slot, &session.encrypt(request.as_bytes()))?;
        }
    }
}

/// Sends a request and decrypts its response. Returns how many bytes came from the network meanwhile.
fn exchange(socket: &mut TcpStream, session: &mut Session, request: &str, body: usize) -> Result<usize> {
    let ending = format!("\r\n\r\n{}", "x".repeat(body));
    let (mut records, mut response, mut received) = ([0; 4_096], Vec::new(), 0);
    socket.write_all(&session.encrypt(request.as_bytes()))?;
    while !response.ends_with(ending.as_bytes()) {
        let length = socket.read(&mut records)?;
        ensure!(length > 0, "the server closed a connection");
        received += length;
        session.decrypt(&records[..length], &mut response)?;
        socket.write_all(&session.encrypt(&[]))?;
    }
    Ok(received)
}
