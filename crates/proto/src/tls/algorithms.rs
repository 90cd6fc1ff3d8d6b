//! The ciphers, groups and signatures that are offered.

use aws_lc_rs::agreement::{self, ECDH_P521, EphemeralPrivateKey, PublicKey, UnparsedPublicKey};
use aws_lc_rs::rand::SystemRandom;
use rustls::crypto::{
    ActiveKeyExchange, CryptoProvider, SharedSecret, SupportedKxGroup, aws_lc_rs as library,
};
use rustls::pki_types::SignatureVerificationAlgorithm;
use rustls::{Error, NamedGroup, PeerMisbehaved, SignatureScheme};
use webpki::aws_lc_rs::{
    RSA_PSS_2048_8192_SHA256_LEGACY_KEY, RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
    RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
};

/// `rsa_pss_pss_sha256` and its kin (RFC 8446 §4.2.3), for a key that is marked as being for RSA-PSS only.
/// rustls has no names for them, and passes them on in TLS 1.3 alone.
pub const PSS_KEY_SCHEMES: [(SignatureScheme, &dyn SignatureVerificationAlgorithm); 3] = [
    (SignatureScheme::Unknown(0x0809), RSA_PSS_2048_8192_SHA256_LEGACY_KEY),
    (SignatureScheme::Unknown(0x080a), RSA_PSS_2048_8192_SHA384_LEGACY_KEY),
    (SignatureScheme::Unknown(0x080b), RSA_PSS_2048_8192_SHA512_LEGACY_KEY),
];

/// The first group's key is sent with the hello. A server without the post-quantum group would ask for another
/// key, and so double the cost of every handshake.
pub fn provider() -> CryptoProvider {
    use library::kx_group::{SECP256R1, SECP384R1, X25519, X25519MLKEM768};
    use rustls::CipherSuite::{
        TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        TLS13_AES_128_GCM_SHA256,
    };
    let mut provider = CryptoProvider {
        kx_groups: vec![X25519, SECP256R1, SECP384R1, X25519MLKEM768, &P521],
        ..library::default_provider()
    };
    let preferred = [
        TLS13_AES_128_GCM_SHA256,
        TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
        TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
    ];
    provider.cipher_suites.sort_by_key(|suite| !preferred.contains(&suite.suite()));
    provider
}

/// rustls lacks this group. In TLS 1.2 a server may use a P-521 certificate only if the client lists it.
#[derive(Debug)]
struct P521;

struct P521Exchange(EphemeralPrivateKey, PublicKey);

impl SupportedKxGroup for P521 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let private = EphemeralPrivateKey::generate(&ECDH_P521, &SystemRandom::new())
            .map_err(|_| Error::FailedToGetRandomBytes)?;
        let public = private.compute_public_key().map_err(|_| Error::FailedToGetRandomBytes)?;
        Ok(Box::new(P521Exchange(private, public)))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}

impl ActiveKeyExchange for P521Exchange {
    fn complete(self: Box<Self>, peer: &[u8]) -> Result<SharedSecret, Error> {
        /// The only form of a point that TLS allows (RFC 8446 §4.2.8.2).
        const UNCOMPRESSED: u8 = 4;
        let invalid = Error::from(PeerMisbehaved::InvalidKeyShare);
        if peer.first() != Some(&UNCOMPRESSED) {
            return Err(invalid);
        }
        let peer = UnparsedPublicKey::new(&ECDH_P521, peer);
        agreement::agree_ephemeral(self.0, peer, invalid, |secret| Ok(secret.into()))
    }

    fn pub_key(&self) -> &[u8] {
        self.1.as_ref()
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }
}
