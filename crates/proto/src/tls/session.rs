//! One connection's TLS.

use std::io::{BufRead, Write};
use std::sync::Arc;

use rustls::{ClientConnection, Error, HandshakeKind, ProtocolVersion};

use super::explain::{Stage, explain};
use super::identity::Identity;

#[derive(Debug)]
pub struct Session(ClientConnection, Arc<Identity>);

/// What a handshake settled on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agreement {
    pub version: &'static str,
    pub cipher: &'static str,
    pub key_group: Option<&'static str>,
    pub alpn: Option<String>,
    /// Whether the server has asked this client for a certificate, and got none.
    pub lacks_client_certificate: bool,
}

/// Why a session cannot go on. It displays as the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{}", explain(.0, *.1))]
pub struct SessionError(Error, Stage);

impl From<Error> for SessionError {
    fn from(error: Error) -> Self {
        Self(error, Stage::Hello)
    }
}

impl Session {
    pub(super) fn new(mut connection: ClientConnection, identity: Arc<Identity>) -> Self {
        // The caller writes in pieces of bounded size, and takes the output at once.
        connection.set_buffer_limit(None);
        Self(connection, identity)
    }

    pub fn is_handshaking(&self) -> bool {
        self.0.is_handshaking()
    }

    fn stage(&self) -> Stage {
        match self.0.negotiated_cipher_suite() {
            None => Stage::Hello,
            Some(_) if self.is_handshaking() => Stage::Handshake,
            Some(_) => Stage::Established,
        }
    }

    pub fn was_resumed(&self) -> bool {
        self.0.handshake_kind() == Some(HandshakeKind::Resumed)
    }

    /// Known once the handshake is over.
    pub fn agreed_http2(&self) -> bool {
        self.0.alpn_protocol() == Some(b"h2")
    }

    /// Takes bytes from the network and appends what they hold to `plain`.
    /// Returns whether the server has said that it will send no more.
    pub fn decrypt(&mut self, mut records: &[u8], plain: &mut Vec<u8>) -> Result<bool, SessionError> {
        while !records.is_empty() {
            self.0.read_tls(&mut records).map_err(|error| Error::General(error.to_string()))?;
            let state = self.0.process_new_packets();
            // What came before a bad record is good, and may be a whole response.
            let mut reader = self.0.reader();
            while let Ok(chunk @ [_, ..]) = reader.fill_buf() {
                let length = chunk.len();
                plain.extend_from_slice(chunk);
                reader.consume(length);
            }
            if state.map_err(|error| SessionError(error, self.stage()))?.peer_has_closed() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Encrypts `plain`, and returns it after anything else that the session has to send.
    pub fn encrypt(&mut self, plain: &[u8]) -> Vec<u8> {
        let mut records = Vec::new();
        self.encrypt_into(plain, &mut records);
        records
    }

    /// The same, appended to `records`.
    pub fn encrypt_into(&mut self, plain: &[u8], records: &mut Vec<u8>) {
        self.0.writer().write_all(plain).expect("the buffer has no limit");
        while self.0.wants_write() {
            self.0.write_tls(records).expect("writing to memory cannot fail");
        }
    }

    /// Whether the session has something of its own to send, such as a step of the handshake.
    pub fn wants_to_send(&self) -> bool {
        self.0.wants_write()
    }

    pub fn agreement(&self) -> Agreement {
        let cipher = self.0.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str());
        Agreement {
            version: if self.0.protocol_version() == Some(ProtocolVersion::TLSv1_2) {
                "TLS 1.2"
            } else {
                "TLS 1.3"
            },
            cipher: cipher.unwrap_or("unknown"),
            key_group: self.0.negotiated_key_exchange_group().and_then(|group| group.name().as_str()),
            alpn: self.0.alpn_protocol().map(|name| String::from_utf8_lossy(name).into_owned()),
            lacks_client_certificate: self.1.was_missed(),
        }
    }
}
