//! Decides whether to accept a server's certificate.
//!
//! webpki decides, with two additions for the certificates that people make for their test servers. A certificate that
//! is itself trusted needs no authority. And under the user's own authorities, never the system's, a certificate may be
//! of version 1 or have its host only in the common name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::SetupError;
use super::algorithms::PSS_KEY_SCHEMES;
use super::certificate::Certificate;
use super::explain::{Refusal, webpki_error};

#[derive(Debug, Clone)]
pub(super) struct Verifier {
    /// `None` accepts anything.
    strict: Option<Arc<WebPkiServerVerifier>>,
    trusted: Arc<[CertificateDer<'static>]>,
    /// Whether the user named them.
    are_users_own: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn accepting_any(provider: &CryptoProvider) -> Self {
        let algorithms = provider.signature_verification_algorithms;
        Self { strict: None, trusted: Arc::default(), are_users_own: false, algorithms }
    }

    pub fn trusting(
        trusted: Vec<CertificateDer<'static>>,
        are_users_own: bool,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, SetupError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let strict = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone()).build();
        Ok(Self {
            strict: Some(strict.map_err(|_| SetupError::Authorities)?),
            trusted: trusted.into(),
            are_users_own,
            ..Self::accepting_any(provider)
        })
    }

    /// Judges a certificate that webpki refused with `error`.
    fn reconsider(
        &self,
        error: Error,
        (der, intermediates): (&CertificateDer, &[CertificateDer]),
        name: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        use CertificateError::{BadSignature, NotValidForName, NotValidForNameContext, UnknownIssuer};
        let (Some(certificate), Error::InvalidCertificate(problem)) = (Certificate::read(der), &error) else {
            return Err(error);
        };
        let untrusted = || match certificate.is_self_issued() {
            true => Refusal::SelfSigned,
            false => {
                Refusal::UnknownIssuer { issuer: certificate.issuer(), is_alone: intermediates.is_empty() }
            }
        };
        let is_trusted_itself = self.trusted.iter().any(|trusted| trusted == der);
        match problem {
            _ if is_trusted_itself => certificate.check_dates(now)?,
            // The name is checked last, so the chain is good.
            NotValidForName | NotValidForNameContext { .. } => {}
            _ if certificate.is_self_issued() => return Err(Refusal::SelfSigned.into()),
            _ if certificate.is_version_1() => {
                let is_issuer = |issuer: Certificate| certificate.is_signed_by(&issuer, self.algorithms.all);
                if !self.are_users_own || !self.trusted.iter().filter_map(Certificate::read).any(is_issuer) {
                    return Err(Refusal::Version1 { issuer: certificate.issuer() }.into());
                }
                certificate.check_dates(now)?;
            }
            UnknownIssuer | BadSignature => return Err(untrusted().into()),
            _ => return Err(error),
        }
        if certificate.has_alternative_names() {
            return verify_server_name(&ParsedCertificate::try_from(der)?, name);
        }
        // webpki does not hold a common name to an authority's name constraints.
        let is_constrained = |der| Certificate::read(der).is_none_or(|it| it.has_name_constraints());
        let is_unconstrained =
            || is_trusted_itself || !intermediates.iter().chain(&*self.trusted).any(is_constrained);
        if !certificate.common_name_is(name) {
            Err(Refusal::OtherCommonName(certificate.subject()).into())
        } else if self.are_users_own && is_unconstrained() {
            Ok(())
        } else {
            Err(Refusal::CommonNameOnly.into())
        }
    }

    /// Judges a handshake's signature that webpki refused, since it may only have failed to read the key. In TLS 1.2 a
    /// scheme stands for several algorithms, and in 1.3 for the first of them.
    fn reconsider_signature(
        &self,
        error: &Error,
        (message, der, signed): (&[u8], &CertificateDer, &DigitallySignedStruct),
        most_algorithms: usize,
    ) -> Result<HandshakeSignatureValid, Error> {
        let is_valid = Certificate::read(der).is_some_and(|certificate| {
            if let Some((_, by)) = PSS_KEY_SCHEMES.iter().find(|(scheme, _)| *scheme == signed.scheme) {
                return certificate.has_signed_with_pss_key(message, signed.signature(), *by);
            }
            let of_scheme = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
            let by = of_scheme.flat_map(|(_, algorithms)| algorithms.iter().copied()).take(most_algorithms);
            webpki_error(error) == Some(&webpki::Error::UnsupportedCertVersion)
                && certificate.has_signed(message, signed.signature(), by)
        });
        is_valid.then(HandshakeSignatureValid::assertion).ok_or_else(|| Refusal::HandshakeSignature.into())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(strict) = &self.strict else { return Ok(ServerCertVerified::assertion()) };
        strict.verify_server_cert(certificate, intermediates, name, ocsp, now).or_else(|error| {
            self.reconsider(error, (certificate, intermediates), name, now)
                .map(|()| ServerCertVerified::assertion())
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(strict) = &self.strict else { return Ok(HandshakeSignatureValid::assertion()) };
        (strict.verify_tls12_signature(message, certificate, signed))
            .or_else(|error| self.reconsider_signature(&error, (message, certificate, signed), usize::MAX))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(strict) = &self.strict else { return Ok(HandshakeSignatureValid::assertion()) };
        (strict.verify_tls13_signature(message, certificate, signed))
            .or_else(|error| self.reconsider_signature(&error, (message, certificate, signed), 1))
    }

    /// The rare ones come last, so that a server with a choice takes another.
    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let rare = PSS_KEY_SCHEMES.iter().map(|(scheme, _)| *scheme);
        self.algorithms.supported_schemes().into_iter().chain(rare).collect()
    }
}
