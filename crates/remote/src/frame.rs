//! A message on a stream: its length in 8 bytes and its CRC-32 in 4, both little-endian, then the message in postcard.
//! The checksum detects text that a wrapper or a login script prints into the stream.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;

const HEADER_BYTES: usize = 12;

pub fn pack(message: &impl Serialize) -> Vec<u8> {
    append(message, Vec::new())
}

fn append(message: &impl Serialize, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(message, bytes).expect("all that is sent has a known length")
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((message, [])) => Ok(message),
        _ => Err(corrupt()),
    }
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut frame = append(message, vec![0; HEADER_BYTES]);
    let (header, body) = frame.split_at_mut(HEADER_BYTES);
    header[..8].copy_from_slice(&(body.len() as u64).to_le_bytes());
    header[8..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    frame
}

/// The end of the stream is an error of the kind `UnexpectedEof`.
pub fn read<T: DeserializeOwned>(input: &mut impl Read, max_bytes: u64) -> io::Result<T> {
    let (mut length, mut checksum) = ([0; 8], [0; 4]);
    input.read_exact(&mut length)?;
    input.read_exact(&mut checksum)?;
    let length =
        Some(u64::from_le_bytes(length)).filter(|length| *length <= max_bytes).ok_or_else(corrupt)?;
    // The buffer grows with the bytes that arrive, so a corrupt length cannot exhaust memory.
    let mut body = Vec::new();
    if (input.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    if crc32fast::hash(&body) == u32::from_le_bytes(checksum) { unpack(&body) } else { Err(corrupt()) }
}

fn corrupt() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "what it sent was corrupt, or mixed with other output")
}
