//! What the server wrote in its own logs while the load ran.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::Status;

/// What the server logged from the start of the load, warm-up included, until just after its end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Logs {
    pub access: Vec<AccessLog>,
    pub errors: Vec<ErrorLog>,
}

impl Logs {
    /// The first error of this kind in any error log.
    pub fn first_error(&self, kind: LogErrorKind) -> Option<&LogError> {
        self.errors.iter().flat_map(|log| &log.complaints).find(|complaint| complaint.kind == kind)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AccessLog {
    /// The name of the machine that it is on.
    pub host: String,
    pub path: String,
    /// Null when no line could be read.
    pub format: Option<LogFormat>,
    /// Requests logged, without those of `other_clients`.
    pub requests: u64,
    /// The same requests by status. nginx logs 499 for one that the client aborted.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub statuses: BTreeMap<Status, u64>,
    /// The sum of their sizes, which some formats count with the headers. Null when the log gives none.
    pub bytes: Option<u64>,
    /// Requests whose User-Agent was not the generator's.
    pub other_clients: u64,
    /// Lines written during the run about requests from before it, as a buffered log does.
    pub earlier_lines: u64,
    pub unreadable_lines: u64,
    /// Lines that are known not to be requests: headers, and the server's own messages.
    pub other_lines: u64,
    /// The mean length of a line. Null when there was none.
    pub line_bytes: Option<f64>,
    /// When the first entry of `per_second` began, in seconds since 1970-01-01 UTC by the generator's clock.
    pub first_second: Option<f64>,
    /// `requests` by the second of their timestamps. Empty when the lines have none with a time zone.
    pub per_second: Vec<u64>,
    pub rotation: Option<Rotation>,
    /// Why part of the log could not be read.
    pub gap: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LogFormat {
    Common,
    Combined,
    Json,
    Ltsv,
    #[strum(serialize = "w3c")]
    W3c,
    Haproxy,
    Envoy,
    NginxProxyManager,
    /// Amazon's Application and Classic Load Balancers.
    Elb,
    #[strum(serialize = "s3")]
    S3,
    /// The one given with `--log-format`.
    Custom,
}

/// How a log was rotated during the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rotation {
    Rename,
    /// What the server writes between the copy and the truncation is lost.
    CopyTruncate,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ErrorLog {
    /// The name of the machine that it is on.
    pub host: String,
    pub path: String,
    /// All lines written, understood or not.
    pub lines: u64,
    /// One for each kind that was seen.
    pub complaints: Vec<LogError>,
    /// Why part of the log could not be read.
    pub gap: Option<String>,
}

/// Lines in which a server says that something ran out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogError {
    pub kind: LogErrorKind,
    /// The server that writes this message: `nginx`, `apache` or `php-fpm`. Null for the system's own error texts.
    pub server: Option<String>,
    pub lines: u64,
    /// The server's message from the first such line, without anything that came from a request.
    pub quote: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LogErrorKind {
    /// The server has no free connection slot.
    Connections,
    /// A configured limit on one client's connections applies.
    ClientConnections,
    Descriptors,
    /// Every server worker is busy and no more may be started.
    Workers,
    /// A backend's listen queue is full.
    Backlog,
    /// No local port is free for a connection to a backend.
    Ports,
    RateLimit,
    Memory,
    /// A server worker was killed by a signal.
    Crash,
    /// A backend refused a connection or did not answer in time.
    BackEnd,
}
