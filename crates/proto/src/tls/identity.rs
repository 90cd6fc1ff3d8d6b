//! What we present to a server that asks for a certificate.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::sign::CertifiedKey;

/// The client certificate, if there is one, under a reference count of one thread's own.
#[derive(Debug)]
pub(super) struct Identity {
    given: Arc<dyn ResolvesClientCert>,
    missed: AtomicBool,
}

impl Identity {
    pub fn new(given: Arc<dyn ResolvesClientCert>) -> Self {
        Self { given, missed: false.into() }
    }

    /// Whether a server has asked for it when there was none.
    pub fn was_missed(&self) -> bool {
        self.missed.load(Ordering::Relaxed)
    }
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, authorities: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.missed.store(!self.has_certs(), Ordering::Relaxed);
        self.given.resolve(authorities, schemes)
    }

    fn has_certs(&self) -> bool {
        self.given.has_certs()
    }
}
