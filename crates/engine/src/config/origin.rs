//! Where connections go, and how they are secured.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use plimsoll_model::Invalid;
use plimsoll_model::plan::{HttpVersion, Target, TlsOptions, TlsVersion, Transport};
use plimsoll_proto::{Protocol, tls};

use crate::driver::{Route, Tuning, open_socket};

/// A scheme, host and port. Each user has connections of its own to each.
pub(crate) struct Origin {
    /// The ways to reach it, or why there is none.
    pub addresses: Result<Vec<Address>, String>,
    pub tls: Option<tls::Config>,
    pub protocol: Protocol,
    pub tuning: Tuning,
    /// The plan names it. Others are only allowed, for redirects and assets.
    pub is_named: bool,
}

#[derive(Clone)]
pub(crate) struct Address {
    pub remote: SocketAddr,
    /// The local addresses of its family; empty leaves the choice to the system.
    pub sources: Vec<IpAddr>,
}

impl Origin {
    pub(super) fn named(target: &Target, transport: &Transport) -> Result<Self, Invalid> {
        let http2 = transport.version == HttpVersion::Http2;
        if transport.proxy.is_some() && target.is_secure() {
            return Err(Invalid::new("https cannot go through a proxy", "drop the proxy, or use http://"));
        }
        let tls = target.is_secure().then(|| tls_config(&target.host(), &transport.tls)).transpose()?;
        let tls = tls.map(|tls| if http2 { tls.offering_http2() } else { tls });
        let (host, port) = transport.destination(&target.host(), target.port());
        let addresses = match resolve(&host, port) {
            Ok(found) => Ok(pair_with_sources(found.into_iter(), &transport.sources, &host)?),
            Err(error) => Err(format!("the name {host} has no address ({error})")),
        };
        let tuning = Tuning {
            no_delay: tls.is_some() || http2,
            buffers: transport.socket_buffers,
            ..Tuning::default()
        };
        Ok(Self { addresses, tls, protocol: protocol_of(transport), tuning, is_named: true })
    }

    /// One that may never be used, so that what is wrong with it is an error only of the requests that go there.
    pub(super) fn optional(target: &Target, transport: &Transport) -> Self {
        let unusable = |invalid: Invalid| Self {
            addresses: Err(invalid.to_string()),
            tls: None,
            protocol: protocol_of(transport),
            tuning: Tuning::default(),
            is_named: false,
        };
        Self::named(target, transport).map_or_else(unusable, |origin| Self { is_named: false, ..origin })
    }
}

fn protocol_of(transport: &Transport) -> Protocol {
    match transport.version {
        HttpVersion::Http10 | HttpVersion::Http11 => Protocol::Http1,
        HttpVersion::Http2 => Protocol::Http2,
    }
}

/// As in browsers and curl, `localhost` is both loopback addresses, whatever this machine's hosts file says.
pub fn resolve(host: &str, port: u16) -> std::io::Result<Vec<SocketAddr>> {
    if host.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case("localhost")) {
        return Ok(vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]);
    }
    Ok((host, port).to_socket_addrs()?.collect())
}

fn pair_with_sources(
    found: impl Iterator<Item = SocketAddr>,
    sources: &[IpAddr],
    host: &str,
) -> Result<Vec<Address>, Invalid> {
    let mut addresses: Vec<Address> = Vec::new();
    for remote in found {
        let usable: Vec<_> =
            sources.iter().copied().filter(|source| source.is_ipv4() == remote.is_ipv4()).collect();
        if (sources.is_empty() || !usable.is_empty()) && addresses.iter().all(|known| known.remote != remote)
        {
            addresses.push(Address { remote, sources: usable });
        }
    }
    match sources.iter().find(|source| addresses.iter().all(|address| !address.sources.contains(source))) {
        Some(source) => Err(Invalid::new(
            format!("--source {source}: {host} has no address of that family"),
            "use IPv4 for both, or IPv6",
        )),
        None => Ok(addresses),
    }
}

pub(super) fn check_source(source: IpAddr) -> Result<(), Invalid> {
    let route =
        Route { address: SocketAddr::new(source, 0), source: Some(source), tuning: Tuning::default() };
    open_socket(route).map(drop).map_err(|error| {
        Invalid::new(
            format!("--source {source}: {error}"),
            "give an address that this machine has; `ip address` lists them",
        )
    })
}

fn tls_config(host: &str, options: &TlsOptions) -> Result<tls::Config, Invalid> {
    use tls::SetupError::{Authorities, Certificate, Ciphers, Key, KeyMismatch};
    let trust = match &options.authorities {
        _ if !options.verify => tls::Trust::Any,
        Some(file) => tls::Trust::Pem(&file.contents),
        None => tls::Trust::System(rustls_native_certs::load_native_certs().certs),
    };
    let identity = options.identity.as_ref().map(|(chain, key)| (&chain.contents[..], &key.contents[..]));
    let offer = tls::Offer {
        without_1_2: options.version == Some(TlsVersion::Tls13),
        without_1_3: options.version == Some(TlsVersion::Tls12),
        ciphers: options.ciphers.as_deref(),
        without_name: !options.names_server,
    };
    tls::Config::new(host, trust, identity, options.resume, offer).map_err(|error| {
        let (place, remedy) = match (&error, &options.authorities, &options.identity) {
            (Authorities, Some(file), _) => {
                (&file.name[..], "give a PEM file, which holds -----BEGIN CERTIFICATE-----")
            }
            (Authorities, None, _) => {
                ("this system", "install its ca-certificates, or give --cacert or --insecure")
            }
            (Certificate, _, Some((chain, _))) => {
                (&chain.name[..], "give a PEM file, which holds -----BEGIN CERTIFICATE-----")
            }
            (Key, _, Some((_, key))) => {
                (&key.name[..], "give --key an RSA, ECDSA or Ed25519 key in PEM, with no passphrase")
            }
            (KeyMismatch, _, Some((_, key))) => {
                (&key.name[..], "give the key that the certificate was made for")
            }
            (Ciphers(_), ..) => {
                ("the ciphers", "name one such as ECDHE-RSA-AES128-GCM-SHA256 or TLS_AES_256_GCM_SHA384")
            }
            _ => ("the URL", "use a host name or an IP address"),
        };
        Invalid::new(error.to_string(), remedy).at(place)
    })
}
