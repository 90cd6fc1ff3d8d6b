//! One execution of a step, group or scenario by one user.

use plimsoll_client::Nanos;
use plimsoll_model::result::{ErrorKind, Status};

use super::series::REQUEST_COUNTS;

#[derive(Default)]
pub(super) struct Span {
    pub part: usize,
    /// Moved forward by each think time, so that the time since is time spent waiting for the server.
    pub began: Nanos,
    /// It began after the warm-up, or is a `once` step, which is counted whenever it begins.
    pub is_counted: bool,
    pub includes_think: bool,
    pub error: Option<ErrorKind>,
    /// That of its last step's final response, or the first that was 400 or more.
    pub status: Option<Status>,
    /// Added up here and recorded at its end, which saves a lookup for each request.
    pub counts: [u64; REQUEST_COUNTS.len()],
}

impl Span {
    /// Whether its time is a latency. The times of failures other than timeouts are kept separately.
    pub fn has_latency(&self) -> bool {
        matches!(self.error, None | Some(ErrorKind::Timeout))
    }
}
