//! The limit on what one search may find.

use plimsoll_client::{MAX_BODY_BYTES, Problem};

pub(super) const MAX_MATCHES: usize = 1_000_000;
/// Matches may lie inside each other, so together they can be far larger than the body.
const MAX_MATCHED_BYTES: usize = 4 * MAX_BODY_BYTES;

/// Fails a search whose matches would fill memory.
#[derive(Default)]
pub(super) struct Quota {
    matches: usize,
    bytes: usize,
}

impl Quota {
    pub fn take(&mut self, bytes: usize) -> Result<(), Problem> {
        (self.matches, self.bytes) = (self.matches + 1, self.bytes + bytes);
        if self.matches > MAX_MATCHES || self.bytes > MAX_MATCHED_BYTES {
            let size = MAX_MATCHED_BYTES >> 20;
            return Err(Problem::check(format!("a search finds over a million matches, or over {size} MiB")));
        }
        Ok(())
    }
}
