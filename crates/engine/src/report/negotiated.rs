//! What the client and the server negotiated.

use std::net::SocketAddr;

use plimsoll_model::result::{Negotiated, TlsSession};
use plimsoll_model::secrets;
use plimsoll_proto::{http1, tls};

pub(crate) fn of_thread(
    connections: impl Iterator<Item = (SocketAddr, u64)>,
    labels: http1::Labels,
    agreement: Option<tls::Agreement>,
) -> Negotiated {
    let mut negotiated = Negotiated {
        addresses: Default::default(),
        http: labels.version.map(str::to_owned),
        server: labels.server,
        content_encoding: labels.content_encoding,
        redirect: labels.redirect.as_deref().map(secrets::mask_server_url),
        stream_limit: labels.stream_limit.map(|limit| limit as u64),
        tls: agreement.map(|agreed| TlsSession {
            version: agreed.version.to_owned(),
            cipher: agreed.cipher.to_owned(),
            key_group: agreed.key_group.map(str::to_owned),
            alpn: agreed.alpn,
            lacks_client_certificate: agreed.lacks_client_certificate,
        }),
    };
    connections
        .for_each(|(address, count)| *negotiated.addresses.entry(address.to_string()).or_default() += count);
    negotiated
}

pub(crate) fn merged(mut first: Negotiated, second: Negotiated) -> Negotiated {
    second
        .addresses
        .into_iter()
        .for_each(|(address, count)| *first.addresses.entry(address).or_default() += count);
    Negotiated {
        addresses: first.addresses,
        http: first.http.or(second.http),
        server: first.server.or(second.server),
        content_encoding: first.content_encoding.or(second.content_encoding),
        redirect: first.redirect.or(second.redirect),
        stream_limit: first.stream_limit.into_iter().chain(second.stream_limit).min(),
        tls: first.tls.or(second.tls),
    }
}
