//! What plimsoll and its agent say to each other. After the agent's greeting line, each request gets one reply.

use std::ffi::CStr;
use std::net::SocketAddr;
use std::time::Duration;

use plimsoll_model::Invalid;
use serde::{Deserialize, Serialize};

use crate::machine::MachineKind;
use crate::overview::{Overview, Snapshot};
use crate::probe::Generator;
use crate::sampler::Command;
use crate::watcher::{Ending, Report, Search};

/// The version, and a checksum of the source.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("PLIMSOLL_BUILD"));
/// What makes plimsoll an agent. Another build refuses them, as does a release that would take the first for a target.
pub const ARGUMENTS: [&str; 3] = ["watch-agent", "--build", BUILD];
pub const GREETING: &str = "plimsoll-agent-ready";
/// What `ps` shows for it.
pub const PROCESS_NAME: &CStr = c"plimsoll-agent";
/// Far more than the largest report.
pub const MAX_FRAME_BYTES: u64 = 64 << 20;

/// How often the agent is asked for the latest snapshot, which also tells each side that the other is there.
pub const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// After this long without a reply, the connection counts as lost.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// After this long without a request the agent ends, because a cut connection may never close its input.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// Apart from `Open`, these are the methods of `Watcher`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Forgets all that was found, and starts with a new target.
    Open {
        name: String,
        kind: MachineKind,
        target: Vec<SocketAddr>,
    },
    Search(Search),
    Begin(Generator),
    Send(Command),
    Latest,
    Finish(Ending),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// To `Open` and `Search`.
    Found(Result<(bool, Box<Overview>), Invalid>),
    Latest(Option<Box<Snapshot>>),
    Finished(Box<Report>),
    Done,
}
