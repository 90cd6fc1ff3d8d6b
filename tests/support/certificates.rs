//! Certificates generated for each test.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::server::{WantsServerCert, WebPkiClientVerifier};
use tokio_rustls::rustls::{
    ConfigBuilder, DEFAULT_VERSIONS, RootCertStore, ServerConfig, SupportedProtocolVersion, WantsVerifier,
};

use super::folder::Folder;

/// A certificate authority that no system trusts.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// Its certificate, for `--cacert`.
    pub file: String,
    folder: Folder,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let folder = Folder::new();
        Self { file: folder.write("ca.pem", issuer.pem()), issuer, folder }
    }

    /// A certificate for one name or address.
    pub fn issue(&self, name: &str) -> Identity {
        self.sign(params_for(name))
    }

    pub fn issue_expired(&self, name: &str) -> Identity {
        let mut params = params_for(name);
        params.not_after = rcgen::date_time_ymd(2001, 1, 1);
        self.sign(params)
    }

    fn sign(&self, params: CertificateParams) -> Identity {
        let key = KeyPair::generate().unwrap();
        Identity::new(params.signed_by(&key, &self.issuer).unwrap(), key)
    }
}

/// A certificate and its key, also as PEM files.
pub struct Identity {
    certificate: rcgen::Certificate,
    key: KeyPair,
    pub certificate_file: String,
    pub key_file: String,
    folder: Folder,
}

impl Identity {
    pub fn self_signed(name: &str) -> Self {
        let key = KeyPair::generate().unwrap();
        Self::new(params_for(name).self_signed(&key).unwrap(), key)
    }

    fn new(certificate: rcgen::Certificate, key: KeyPair) -> Self {
        let folder = Folder::new();
        let certificate_file = folder.write("certificate.pem", certificate.pem());
        let key_file = folder.write("key.pem", key.serialize_pem());
        Self { certificate, key, certificate_file, key_file, folder }
    }

    pub fn server(&self) -> ServerConfig {
        self.server_speaking(DEFAULT_VERSIONS)
    }

    pub fn server_speaking(&self, versions: &[&'static SupportedProtocolVersion]) -> ServerConfig {
        self.complete(builder(versions).with_no_client_auth())
    }

    /// A server that accepts only clients with a certificate from `authority`.
    pub fn server_for_clients_of(&self, authority: &Authority) -> ServerConfig {
        let mut roots = RootCertStore::empty();
        roots.add(authority.issuer.der().clone()).unwrap();
        let verifier =
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), default_provider().into())
                .build()
                .unwrap();
        self.complete(builder(DEFAULT_VERSIONS).with_client_cert_verifier(verifier))
    }

    fn complete(&self, builder: ConfigBuilder<ServerConfig, WantsServerCert>) -> ServerConfig {
        let key = PrivateKeyDer::Pkcs8(self.key.serialize_der().into());
        builder.with_single_cert(vec![self.certificate.der().clone()], key).unwrap()
    }
}

fn params_for(name: &str) -> CertificateParams {
    CertificateParams::new([name.to_owned()]).unwrap()
}

fn builder(versions: &[&'static SupportedProtocolVersion]) -> ConfigBuilder<ServerConfig, WantsVerifier> {
    ServerConfig::builder_with_provider(default_provider().into()).with_protocol_versions(versions).unwrap()
}
