//! Failures that the server returns on purpose, which do not mean that it is down.

use plimsoll_model::result::{ErrorKind, Measurement};

/// Statuses that say that a credential is not accepted. Laravel and IIS use the last two for a session that has expired.
pub const LOGGED_OUT: [u16; 4] = [401, 403, 419, 440];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rejection {
    /// A status from 400 to 499.
    Status(u16),
    /// Responses came, and failed a check or redirected nowhere.
    Content,
}

impl Rejection {
    /// What most of the run's failures were, if they were rejections.
    pub fn of(run: &Measurement) -> Option<Self> {
        let failed = run.requests.failed + run.once.as_ref().map_or(0, |once| once.requests.failed);
        let is_most = |count: u64| failed > 0 && 2 * count > failed;
        let statuses = run.whole().statuses.into_iter().filter(|(status, _)| (400..500).contains(&status.0));
        match statuses.max_by_key(|(_, count)| *count) {
            Some((status, count)) if is_most(count) => Some(Self::Status(status.0)),
            _ => is_most(run.errors_of(ErrorKind::Check) + run.errors_of(ErrorKind::Redirect))
                .then_some(Self::Content),
        }
    }

    pub fn is_about_credentials(self) -> bool {
        matches!(self, Self::Status(status) if LOGGED_OUT.contains(&status))
    }
}
