//! What is set up once: whom to trust, who we are, and what to offer.

use std::sync::Arc;

use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, InconsistentKeys, SupportedCipherSuite, version};

use super::algorithms::provider;
use super::identity::Identity;
use super::session::{Session, SessionError};
use super::tickets::Tickets;
use super::verify::Verifier;

/// Which servers' certificates are accepted.
pub enum Trust<'a> {
    Any,
    /// Those signed by the system's authorities, given here.
    System(Vec<CertificateDer<'static>>),
    /// Those signed by, or among, the certificates of this PEM file.
    Pem(&'a [u8]),
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("no usable certificate of an authority was found")]
    Authorities,
    #[error("no certificate was found")]
    Certificate,
    #[error("no usable private key was found")]
    Key,
    #[error("the key does not belong to the certificate")]
    KeyMismatch,
    #[error("{0:?} cannot be the name of a TLS server")]
    Name(String),
    #[error("no cipher suite of {0:?} is supported")]
    Ciphers(String),
    #[error("TLS cannot be set up: {0}")]
    Library(#[from] rustls::Error),
}

/// Narrows what the hello offers.
#[derive(Debug, Clone, Copy, Default)]
pub struct Offer<'a> {
    pub without_1_2: bool,
    pub without_1_3: bool,
    /// OpenSSL's names, with colons between them. As there, those of one version leave the other's alone.
    pub ciphers: Option<&'a str>,
    pub without_name: bool,
}

/// The settings for one server, shared by all threads.
#[derive(Debug, Clone)]
pub struct Config {
    rustls: ClientConfig,
    verifier: Verifier,
    name: ServerName<'static>,
    resume: bool,
}

impl Config {
    /// `identity` is a certificate chain and its key, each as PEM.
    pub fn new(
        host: &str,
        trust: Trust,
        identity: Option<(&[u8], &[u8])>,
        resume: bool,
        offer: Offer,
    ) -> Result<Self, SetupError> {
        let name = ServerName::try_from(host.to_owned()).map_err(|_| SetupError::Name(host.to_owned()))?;
        let provider = Arc::new(narrowed(provider(), offer.ciphers)?);
        let versions = [(&version::TLS13, offer.without_1_3), (&version::TLS12, offer.without_1_2)];
        let versions: Vec<_> =
            versions.iter().filter(|(_, without)| !without).map(|(version, _)| *version).collect();
        let verifier = match trust {
            Trust::Any => Verifier::accepting_any(&provider),
            Trust::System(authorities) => Verifier::trusting(authorities, false, &provider)?,
            Trust::Pem(pem) => {
                Verifier::trusting(certificates(pem).ok_or(SetupError::Authorities)?, true, &provider)?
            }
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier.clone()));
        let mut rustls = match identity {
            Some((chain, key)) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(
                certified(chain, key, &provider)?,
            ))),
            None => builder.with_no_client_auth(),
        };
        rustls.alpn_protocols = vec![b"http/1.1".to_vec()];
        rustls.resumption = Resumption::disabled();
        rustls.enable_sni = !offer.without_name;
        Ok(Self { rustls, verifier, name, resume })
    }

    /// Offers HTTP/2 before HTTP/1.1. [`Session::agreed_http2`] tells which the server chose.
    pub fn offering_http2(mut self) -> Self {
        self.rustls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        self
    }

    /// A client for one thread, with a store of sessions that no other thread touches.
    pub fn client(&self) -> Client {
        let mut rustls = self.rustls.clone();
        rustls.resumption = Resumption::store(Arc::new(Tickets::new(self.resume)));
        // Every ticket counts a reference to these two, so threads would contend for common ones.
        rustls.dangerous().set_certificate_verifier(Arc::new(self.verifier.clone()));
        let identity = Arc::new(Identity::new(rustls.client_auth_cert_resolver));
        rustls.client_auth_cert_resolver = identity.clone();
        let client = Client { rustls: Arc::new(rustls), name: self.name.clone(), identity };
        // The first hello on a thread seeds its random numbers, which no sample should pay for.
        drop(client.begin());
        client
    }
}

/// Begins sessions with one server.
#[derive(Debug)]
pub struct Client {
    rustls: Arc<ClientConfig>,
    name: ServerName<'static>,
    identity: Arc<Identity>,
}

impl Client {
    pub fn begin(&self) -> Result<Session, SessionError> {
        Ok(Session::new(
            ClientConnection::new(self.rustls.clone(), self.name.clone())?,
            self.identity.clone(),
        ))
    }
}

fn narrowed(mut provider: CryptoProvider, names: Option<&str>) -> Result<CryptoProvider, SetupError> {
    let Some(names) =
        names.filter(|names| !names.split(':').any(|name| ["ALL", "DEFAULT", "HIGH"].contains(&name)))
    else {
        return Ok(provider);
    };
    let is_named = |suite: &SupportedCipherSuite| names.split(':').any(|name| name == openssl_name(suite));
    let versions: Vec<_> =
        provider.cipher_suites.iter().filter(|suite| is_named(suite)).map(|suite| suite.version()).collect();
    if versions.is_empty() {
        return Err(SetupError::Ciphers(names.to_owned()));
    }
    provider.cipher_suites.retain(|suite| is_named(suite) || !versions.contains(&suite.version()));
    Ok(provider)
}

fn openssl_name(suite: &SupportedCipherSuite) -> String {
    let name = suite.suite().as_str().unwrap_or_default();
    match name.strip_prefix("TLS13_") {
        Some(rest) => format!("TLS_{rest}"),
        None => {
            let name = name.trim_start_matches("TLS_").replace("_WITH", "").replace("AES_", "AES");
            name.replace("POLY1305_SHA256", "POLY1305").replace('_', "-")
        }
    }
}

fn certified(chain: &[u8], key: &[u8], provider: &CryptoProvider) -> Result<CertifiedKey, SetupError> {
    let chain = certificates(chain).ok_or(SetupError::Certificate)?;
    let key = PrivateKeyDer::from_pem_slice(&tidy(key)).map_err(|_| SetupError::Key)?;
    let certified =
        CertifiedKey::new(chain, provider.key_provider.load_private_key(key).map_err(|_| SetupError::Key)?);
    // Other errors mean only that the check could not read the certificate, such as one of X.509 version 1.
    match certified.keys_match() {
        Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(SetupError::KeyMismatch),
        _ => Ok(certified),
    }
}

fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&tidy(pem)).collect();
    all.ok().filter(|all| !all.is_empty())
}

/// PEM without what editors add to it: a byte-order mark, indentation and blank lines.
fn tidy(pem: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(pem);
    let lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches('\u{feff}').trim());
    lines.filter(|line| !line.is_empty()).flat_map(|line| line.bytes().chain([b'\n'])).collect()
}
