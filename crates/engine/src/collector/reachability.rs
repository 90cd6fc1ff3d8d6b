//! Whether the server can be reached at all.

use std::collections::BTreeSet;

use plimsoll_model::result::ErrorKind;

#[derive(Default)]
pub(super) struct Reachability {
    pub has_connected: bool,
    pub has_response: bool,
    errors: BTreeSet<ErrorKind>,
}

impl Reachability {
    /// Returns true for the first error of its kind.
    pub fn add_error(&mut self, kind: ErrorKind) -> bool {
        self.errors.insert(kind)
    }

    pub fn looks_unreachable(&self) -> bool {
        let seen = |kind| self.errors.contains(&kind);
        // A client certificate is refused only after the client's side of the handshake has ended.
        (!self.has_connected && (seen(ErrorKind::Dns) || seen(ErrorKind::Connect)))
            || (!self.has_response && seen(ErrorKind::Tls))
    }
}
