//! A certificate as OpenSSL's commands make it by default, which webpki may refuse to read: of version 1, or with its
//! host only in the common name.

use rustls::CertificateError;
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use x509_cert::Version;
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::{rfc4519, rfc5280, rfc5912};
use x509_cert::der::{Decode, Encode};
use x509_cert::name::Name;
use x509_cert::spki::AlgorithmIdentifierOwned;

/// The limit of a common name (RFC 5280, appendix A).
const LONGEST_NAME: usize = 64;

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

pub struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn read(der: &CertificateDer) -> Option<Self> {
        x509_cert::Certificate::from_der(der).ok().map(Self)
    }

    pub fn is_version_1(&self) -> bool {
        self.0.tbs_certificate.version == Version::V1
    }

    pub fn is_self_issued(&self) -> bool {
        self.0.tbs_certificate.issuer == self.0.tbs_certificate.subject
    }

    pub fn has_alternative_names(&self) -> bool {
        self.has_extension(rfc5280::ID_CE_SUBJECT_ALT_NAME)
    }

    pub fn has_name_constraints(&self) -> bool {
        self.has_extension(rfc5280::ID_CE_NAME_CONSTRAINTS)
    }

    fn has_extension(&self, id: ObjectIdentifier) -> bool {
        self.0.tbs_certificate.extensions.iter().flatten().any(|extension| extension.extn_id == id)
    }

    pub fn subject(&self) -> String {
        shown(&self.0.tbs_certificate.subject)
    }

    pub fn issuer(&self) -> String {
        shown(&self.0.tbs_certificate.issuer)
    }

    /// A `*` stands for one whole label, in front of at least two more (RFC 6125 §6.4.3).
    pub fn common_name_is(&self, server: &ServerName) -> bool {
        let (Some(name), host) = (common_name(&self.0.tbs_certificate.subject), server.to_str()) else {
            return false;
        };
        match (name.strip_prefix("*."), server) {
            (Some(domain), ServerName::DnsName(_)) if domain.contains('.') => {
                host.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
            }
            _ => name.eq_ignore_ascii_case(&host),
        }
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let validity = &self.0.tbs_certificate.validity;
        match now.as_secs() {
            now if now < validity.not_before.to_unix_duration().as_secs() => {
                Err(CertificateError::NotValidYet)
            }
            now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
            _ => Ok(()),
        }
    }

    pub fn is_signed_by(&self, issuer: &Self, algorithms: &[Algorithm]) -> bool {
        let (own, Ok(signed)) = (&self.0, self.0.tbs_certificate.to_der()) else { return false };
        let used = algorithms.iter().filter(|it| is(&own.signature_algorithm, &it.signature_alg_id()));
        own.tbs_certificate.issuer == issuer.0.tbs_certificate.subject
            && issuer.has_signed(&signed, own.signature.raw_bytes(), used.copied())
    }

    /// Whether its key made the signature, by one of these algorithms that is for such a key.
    pub fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        mut by: impl Iterator<Item = Algorithm>,
    ) -> bool {
        let key = &self.0.tbs_certificate.subject_public_key_info;
        by.any(|algorithm| {
            is(&key.algorithm, &algorithm.public_key_alg_id())
                && algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
        })
    }

    /// The same for a key that is marked as being for RSA-PSS only. Its bytes are those of any RSA key.
    pub fn has_signed_with_pss_key(&self, message: &[u8], signature: &[u8], by: Algorithm) -> bool {
        let key = &self.0.tbs_certificate.subject_public_key_info;
        key.algorithm.oid == rfc5912::ID_RSASSA_PSS
            && by.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    }
}

fn shown(name: &Name) -> String {
    common_name(name).map_or_else(|| name.to_string(), str::to_owned).chars().take(LONGEST_NAME).collect()
}

/// Of several, the last is the most specific.
fn common_name(name: &Name) -> Option<&str> {
    let mut attributes = name.0.iter().flat_map(|part| part.0.iter());
    str::from_utf8(attributes.rfind(|attribute| attribute.oid == rfc4519::CN)?.value.value()).ok()
}

/// rustls gives an identifier as the contents of its sequence.
fn is(identifier: &AlgorithmIdentifierOwned, contents: &[u8]) -> bool {
    let encoded = identifier.oid.to_der().ok().zip(identifier.parameters.to_der().ok());
    encoded.is_some_and(|(oid, parameters)| [oid, parameters].concat() == contents)
}
