//! The floor in HTTP/2. It skips from one frame to the next without parsing them, and opens a stream for each that ends.

use std::net::{SocketAddrV4, TcpStream};

use anyhow::{Result, bail};

use super::http1::{BATCH, BUFFERS};
use crate::ring::Ring;

const BUFFER_BYTES: u32 = 4_096;
const HEADER_BYTES: usize = 9;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;

/// Larger than all the bodies of any race, so the connection's window never needs an update.
const WINDOW: u32 = 2_000_000_000;

pub fn closed_loop(connections: u32, streams: u32, server: SocketAddrV4) -> Result<()> {
    // GET, http and / from the static table, and then the authority.
    let authority = server.to_string();
    let head = [&[0x82, 0x86, 0x84, 0x01, authority.len() as u8], authority.as_bytes()].concat();
    let mut ring = Ring::new(connections, BATCH, BUFFERS, BUFFER_BYTES)?;
    let (mut all, mut out) = (Vec::new(), Vec::new());
    for slot in 0..connections {
        let socket = TcpStream::connect(server)?;
        socket.set_nodelay(true)?;
        ring.adopt(slot, socket)?;
        let mut connection = Connection::default();
        let mut opening = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
        write_frame(&mut opening, SETTINGS, 0, 0, &[]);
        write_frame(&mut opening, WINDOW_UPDATE, 0, 0, &WINDOW.to_be_bytes());
        (0..streams).for_each(|_| connection.open(&head, &mut opening));
        ring.send_copy(slot, &opening)?;
        all.push(connection);
    }
    loop {
        let (slot, bytes) = ring.next_bytes()?;
        out.clear();
        all[slot as usize].answer(bytes, &head, &mut out)?;
        if !out.is_empty() {
            ring.send_copy(slot, &out)?;
        }
    }
}

#[derive(Default)]
struct Connection {
    opened: u32,
    /// The header of the frame that is arriving, and how many of that frame's bytes have come.
    header: [u8; HEADER_BYTES],
    arrived: usize,
}

impl Connection {
    fn open(&mut self, head: &[u8], out: &mut Vec<u8>) {
        write_frame(out, HEADERS, END_STREAM | END_HEADERS, 2 * self.opened + 1, head);
        self.opened += 1;
    }

    /// Appends the frames that answer `input` to `out`.
    fn answer(&mut self, mut input: &[u8], head: &[u8], out: &mut Vec<u8>) -> Result<()> {
        loop {
            while self.arrived < HEADER_BYTES {
                let Some(byte) = input.split_off_first() else { return Ok(()) };
                self.header[self.arrived] = *byte;
                self.arrived += 1;
            }
            let [high, middle, low, kind, flags, ..] = self.header;
            let left = HEADER_BYTES + u32::from_be_bytes([0, high, middle, low]) as usize - self.arrived;
            if input.split_off(..left).is_none() {
                self.arrived += input.len();
                return Ok(());
            }
            self.arrived = 0;
            match kind {
                DATA | HEADERS if flags & END_STREAM != 0 => self.open(head, out),
                SETTINGS if flags & ACK == 0 => write_frame(out, SETTINGS, ACK, 0, &[]),
                RST_STREAM | GOAWAY => bail!("the server reset a stream or the connection"),
                _ => {}
            }
        }
    }
}

fn write_frame(out: &mut Vec<u8>, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    out.extend_from_slice(&(payload.len() as u32).to_be_bytes()[1..]);
    out.extend_from_slice(&[kind, flags]);
    out.extend_from_slice(&stream.to_be_bytes());
    out.extend_from_slice(payload);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_is_opened_for_each_whole_response_however_the_bytes_are_split() {
        let (mut input, mut expected) = (Vec::new(), Vec::new());
        write_frame(&mut input, SETTINGS, 0, 0, &[0; 6]);
        write_frame(&mut input, SETTINGS, ACK, 0, &[]);
        write_frame(&mut expected, SETTINGS, ACK, 0, &[]);
        for stream in [1, 3] {
            write_frame(&mut input, HEADERS, END_HEADERS, stream, &[0x88; 300]);
            write_frame(&mut input, DATA, END_STREAM, stream, b"xx");
            write_frame(&mut expected, HEADERS, END_STREAM | END_HEADERS, stream, b"head");
        }
        write_frame(&mut input, DATA, END_STREAM, 5, b"xx");
        input.pop();
        for size in 1..=input.len() {
            let (mut connection, mut out) = (Connection::default(), Vec::new());
            input.chunks(size).for_each(|piece| connection.answer(piece, b"head", &mut out).unwrap());
            assert_eq!(out, expected, "in pieces of {size}");
        }
    }
}
