//! One connection's TLS.

use std::io::{BufRead, Write};
use std::sync::Arc;

use rustls::{AlertDescription, CertificateError, ClientConnection, Error, HandshakeKind, ProtocolVersion};

use super::client::Identity;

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
#[error("{}", explain(.0))]
pub struct SessionError(#[from] Error);

impl Session {
    pub(super) fn new(mut connection: ClientConnection, identity: Arc<Identity>) -> Self {
        // The caller writes in pieces of bounded size, and takes the output at once.
        connection.set_buffer_limit(None);
        Self(connection, identity)
    }

    pub fn is_handshaking(&self) -> bool {
        self.0.is_handshaking()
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
            // What came before a bad record is good, and may be a whole reply.
            let mut reader = self.0.reader();
            while let Ok(chunk @ [_, ..]) = reader.fill_buf() {
                let length = chunk.len();
                plain.extend_from_slice(chunk);
                reader.consume(length);
            }
            if state?.peer_has_closed() {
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

fn explain(error: &Error) -> String {
    use AlertDescription::{BadCertificate, CertificateRequired, CertificateUnknown, UnknownCA};
    use CertificateError::{
        BadSignature, Expired, ExpiredContext, NotValidForName, NotValidForNameContext, UnknownIssuer,
    };
    let certificate =
        |problem: &str| format!("the server's certificate {problem}, or skip the check with --insecure");
    match error {
        Error::InvalidCertificate(UnknownIssuer | BadSignature) => {
            certificate("is not signed by a trusted authority; name its authority with --cacert")
        }
        Error::InvalidCertificate(Expired | ExpiredContext { .. }) => certificate("has expired; renew it"),
        Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            certificate("does not list this host among its alternative names; use its name with --connect-to")
        }
        Error::InvalidCertificate(other) => certificate(&format!("is not valid ({other}); replace it")),
        Error::AlertReceived(CertificateRequired) => {
            "the server wants a client certificate; give --cert and --key".to_owned()
        }
        Error::AlertReceived(alert @ (BadCertificate | CertificateUnknown | UnknownCA)) => {
            format!("the server refused the client certificate ({alert:?}); check --cert and --key")
        }
        Error::AlertReceived(alert) => format!("the server ended TLS with the alert {alert:?}"),
        Error::InvalidMessage(_) => {
            "the server sent something that is not TLS; if the port is plain, use http://".to_owned()
        }
        other => format!("TLS failed: {other}"),
    }
}
