//! Counts of requests, connections and bytes.

use std::collections::BTreeMap;

use derive_more::AddAssign;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Requests {
    /// Requests started, including those that failed to connect. Always `ok` + `failed` + `unfinished`.
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    /// In flight when the run ended. These are not failures.
    pub unfinished: u64,
    /// Scheduled in an open model, and never started.
    pub unsent: u64,
    /// Retries: of an idempotent request because the server had closed a keep-alive connection, or of any
    /// request because an HTTP/2 server had said that it would not process it.
    pub retried: u64,
    /// The retries that the close of an idle connection does not explain: the server dropped or refused a
    /// request without notice. A client that does not retry would have seen an error.
    #[serde(default)]
    pub dropped: u64,
    /// Counts every success in the measured time, including those started in the warm-up. Null if it was not measured.
    pub ok_per_second: Option<f64>,
}

impl Requests {
    /// Failed requests as a share of those that finished.
    pub fn failed_share(&self) -> Option<f64> {
        let finished = self.ok + self.failed;
        (finished > 0).then(|| self.failed as f64 / finished as f64)
    }
}

/// An HTTP status. It is saved as a string, because it is the key of a map.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Status(pub u16);

impl From<Status> for String {
    fn from(status: Status) -> Self {
        status.0.to_string()
    }
}

impl TryFrom<String> for Status {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// Why a request failed.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ErrorKind {
    /// A complete response with a status of 400 or more that was not expected.
    Status,
    /// No complete response within the timeout.
    Timeout,
    /// The host's name has no address.
    Dns,
    /// The connection was refused, or there is no route.
    Connect,
    /// The TLS handshake or a TLS record failed.
    Tls,
    /// The connection was reset, or closed before the response began.
    Reset,
    /// The connection was closed in the middle of the response.
    Truncated,
    /// The response was not HTTP, or its length was uncertain.
    Protocol,
    /// A response did not meet a step's checks or lacked what was to be extracted, or a request could not be made
    /// from its template.
    Check,
    /// There were too many redirects, or one had no usable location.
    Redirect,
    /// The load generator ran out of file descriptors, ports or memory.
    Generator,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, AddAssign, Serialize, Deserialize, JsonSchema)]
pub struct Connections {
    /// TCP connections established.
    pub opened: u64,
    /// Those that the server closed, or said that it would close, after a response, although keep-alive was asked for.
    pub closed_by_server: u64,
    /// Those closed because the server sent bytes that belonged to no response.
    pub stray_bytes: u64,
    /// Those closed during their user's think time, because file descriptors were running out.
    #[serde(default)]
    pub closed_for_room: u64,
    /// Full TLS handshakes.
    pub tls_full: u64,
    /// TLS handshakes that resumed an earlier session.
    pub tls_resumed: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, AddAssign, Serialize, Deserialize, JsonSchema)]
pub struct Bytes {
    /// Bodies of complete responses, after de-chunking and before decompression.
    pub body: u64,
    /// All that was read from the sockets: headers, bodies and TLS records.
    pub received: u64,
    /// All that was written to the sockets.
    pub sent: u64,
}

/// What the headers of successful responses said.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, AddAssign, Serialize, Deserialize, JsonSchema)]
pub struct Responses {
    /// Responses that a cache marked as served from its store.
    pub cache_hits: u64,
    /// Responses that a cache marked as fetched from the origin.
    pub cache_misses: u64,
    /// Responses with a Content-Encoding.
    pub encoded: u64,
}

/// What the client and the server negotiated, over the whole run including the warm-up.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Negotiated {
    /// Connections established, by the server's address.
    pub addresses: BTreeMap<String, u64>,
    /// The HTTP version of the first response.
    pub http: Option<String>,
    /// The first response's Server header.
    pub server: Option<String>,
    /// The first Content-Encoding seen.
    pub content_encoding: Option<String>,
    /// Where the first redirect pointed.
    pub redirect: Option<String>,
    /// How many streams an HTTP/2 server allows on a connection, if requests had to wait for that.
    #[serde(default)]
    pub stream_limit: Option<u64>,
    /// The first TLS handshake.
    pub tls: Option<TlsSession>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TlsSession {
    pub version: String,
    pub cipher: String,
    pub key_group: Option<String>,
    pub alpn: Option<String>,
    /// Whether the server asked for a client certificate, and none was given.
    #[serde(default)]
    pub lacks_client_certificate: bool,
}

/// How many requests, steps or pages finished, and how many of those failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outcomes {
    /// What was counted, in the singular.
    pub noun: &'static str,
    pub failed: u64,
    pub ended: u64,
}

impl Outcomes {
    pub fn new(noun: &'static str, ok: u64, failed: u64) -> Self {
        Self { noun, failed, ended: ok.saturating_add(failed) }
    }

    pub fn failed_share(&self) -> Option<f64> {
        (self.ended > 0).then(|| self.failed as f64 / self.ended as f64)
    }
}
