//! Why a session failed, as the cause and, after a semicolon, the remedy.

use std::sync::Arc;

use rustls::{
    AlertDescription, CertificateError, Error, InvalidMessage, OtherError, PeerIncompatible, PeerMisbehaved,
};

const OFFERED_VERSIONS: &str = "plimsoll has TLS 1.2 and 1.3, so turn one of them on at the server";

/// How far the session had come. An alert says little, and means different things at each stage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The server has not answered the hello.
    Hello,
    Handshake,
    Established,
}

/// What our own checks have against the server's certificate. Its text is the server's, and is shown quoted.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "is self-signed, and so not signed by a trusted authority; name the certificate itself with --cacert"
    )]
    SelfSigned,
    #[error(
        "is not signed by a trusted authority: its issuer is {issuer:?}; {}name its authority with --cacert",
        if *is_alone { "have the server send any intermediate certificate with it, or " } else { "" }
    )]
    UnknownIssuer { issuer: String, is_alone: bool },
    #[error(
        "is of X.509 version 1; name the authority that signed it directly ({issuer:?}) with --cacert, issue it \
         again with a subjectAltName"
    )]
    Version1 { issuer: String },
    #[error("has this host only as its common name; issue it again with a subjectAltName")]
    CommonNameOnly,
    #[error("has no alternative names, and its common name is {0:?}; use that name with --connect-to")]
    OtherCommonName(String),
    #[error(
        "has a key whose signature cannot be verified, such as RSA below 2,048 bits; give the server another key"
    )]
    HandshakeSignature,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        CertificateError::Other(OtherError(Arc::new(refusal))).into()
    }
}

pub fn webpki_error(error: &Error) -> Option<&webpki::Error> {
    let Error::InvalidCertificate(CertificateError::Other(other)) = error else { return None };
    other.0.downcast_ref()
}

pub fn explain(error: &Error, stage: Stage) -> String {
    use PeerIncompatible::{ServerDoesNotSupportTls12Or13, ServerTlsVersionIsDisabledByOurConfig};
    match error {
        Error::InvalidCertificate(problem) => {
            format!("the server's certificate {}, or skip the check with --insecure", certificate(problem))
        }
        Error::AlertReceived(description) => alert(*description, stage),
        Error::PeerIncompatible(ServerDoesNotSupportTls12Or13) => {
            format!("the server has only TLS version 1.1 or older; {OFFERED_VERSIONS}")
        }
        Error::PeerIncompatible(ServerTlsVersionIsDisabledByOurConfig) => {
            "the server does not have the TLS version that was asked for; ask for another".to_owned()
        }
        Error::PeerMisbehaved(PeerMisbehaved::SignedKxWithWrongAlgorithm) => {
            "the server's signature cannot be used in TLS 1.2, as with an RSA-PSS key; turn on TLS 1.3 there, or give \
             it an ordinary RSA or ECDSA key"
                .to_owned()
        }
        Error::InvalidMessage(InvalidMessage::InvalidContentType | InvalidMessage::UnknownProtocolVersion)
            if stage == Stage::Hello =>
        {
            "the server sent something that is not TLS; if the port is plain, use http://".to_owned()
        }
        Error::InvalidMessage(problem) => format!("the server sent a TLS message that cannot be read ({problem:?})"),
        other => format!("TLS failed: {other}"),
    }
}

fn certificate(problem: &CertificateError) -> String {
    use CertificateError as Problem;
    let words = match problem {
        Problem::UnknownIssuer | Problem::BadSignature => {
            "is not signed by a trusted authority; name its authority with --cacert"
        }
        Problem::Expired | Problem::ExpiredContext { .. } => "has expired, or one above it has; renew it",
        Problem::NotValidYet | Problem::NotValidYetContext { .. } => {
            "is not valid yet; check this machine's clock"
        }
        Problem::NotValidForName | Problem::NotValidForNameContext { .. } => {
            "does not list this host among its alternative names; use its name with --connect-to"
        }
        Problem::UnsupportedSignatureAlgorithmContext { .. }
        | Problem::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "has a signature that cannot be verified, such as one with SHA-1 or an RSA-PSS key; name the certificate \
             itself with --cacert"
        }
        Problem::InvalidPurpose | Problem::InvalidPurposeContext { .. } => {
            "is not meant for a server; issue it again with the extended key usage serverAuth"
        }
        Problem::Other(OtherError(other)) => match other.downcast_ref() {
            Some(webpki::Error::CaUsedAsEndEntity) => {
                "is marked as an authority's (CA:TRUE); name the certificate itself with --cacert"
            }
            Some(webpki::Error::UnsupportedCertVersion) => {
                "has one of X.509 version 1 in its chain; name the authority that signed it with --cacert"
            }
            Some(webpki::Error::EndEntityUsedAsCa) => {
                "is signed by one that is not an authority's; name that one with --cacert"
            }
            Some(webpki::Error::NameConstraintViolation) => {
                "has a name that its authority may not sign; replace it"
            }
            Some(rule) => return format!("is not valid ({rule}); replace it"),
            None => return other.to_string(),
        },
        other => return format!("is not valid ({other}); replace it"),
    };
    words.to_owned()
}

fn alert(description: AlertDescription, stage: Stage) -> String {
    use AlertDescription as Alert;
    let words = match (description, stage) {
        (Alert::ProtocolVersion, _) => {
            return format!(
                "the server refused the TLS versions offered, and may want 1.0 or 1.1; {OFFERED_VERSIONS}"
            );
        }
        (Alert::HandshakeFailure | Alert::InsufficientSecurity, Stage::Hello) => {
            "the server refused the handshake: it may want a cipher (CBC, DHE or RSA key exchange), curve, signature or \
             TLS version that plimsoll lacks, or another host name; let it use ECDHE with AES-GCM or ChaCha20"
        }
        (Alert::CertificateRequired, _) => "the server wants a client certificate; give --cert and --key",
        (Alert::HandshakeFailure, Stage::Handshake) => {
            "the server ended the handshake, and may want a client certificate; give --cert and --key"
        }
        (Alert::HandshakeFailure | Alert::NoRenegotiation, Stage::Established) => {
            "the server ended TLS after the handshake, and may want renegotiation, which plimsoll lacks; have it ask for \
             any client certificate in the first handshake, and give --cert and --key"
        }
        (Alert::UnrecognisedName | Alert::InternalError, Stage::Hello) => {
            "the server ended the handshake, and may have no certificate for this host name; put its name in the URL, \
             and its address in --connect-to"
        }
        (Alert::NoApplicationProtocol, _) => "the server does not offer this version of HTTP; try --http2",
        (
            Alert::BadCertificate
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::CertificateExpired
            | Alert::CertificateRevoked
            | Alert::UnsupportedCertificate,
            _,
        ) => {
            return format!(
                "the server refused the client certificate, or the lack of one ({description:?}); check --cert and --key"
            );
        }
        _ => return format!("the server ended TLS with the alert {description:?}"),
    };
    words.to_owned()
}
