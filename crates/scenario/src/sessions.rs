//! Stores the sessions of logged-in users while no thread is using them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::session::Session;

/// By the user's number and the scenario's index.
type Stored = BTreeMap<(u64, usize), Session>;

/// It carries sessions from the logins to the load, and from one trial of a plan to the next. Clones share them.
#[derive(Clone)]
pub struct Sessions {
    id: u64,
    stored: Arc<Mutex<Stored>>,
}

impl Default for Sessions {
    fn default() -> Self {
        Self::with_id(fastrand::u64(..))
    }
}

impl fmt::Debug for Sessions {
    /// They hold credentials.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sessions").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Sessions {
    /// An empty store, for a worker's share of the sessions that its controller knows by this id.
    pub fn with_id(id: u64) -> Self {
        Self { id, stored: Arc::default() }
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    fn stored(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn is_logged_in(&self, user: u64, scenario: usize) -> bool {
        self.stored().get(&(user, scenario)).is_some_and(Session::is_logged_in)
    }

    pub(crate) fn take(&self, user: u64, scenario: usize) -> Option<Session> {
        self.stored().remove(&(user, scenario))
    }

    /// All of a user's sessions, each with the index of its scenario.
    pub(crate) fn take_all(&self, user: u64) -> Vec<(usize, Session)> {
        let mut stored = self.stored();
        let own = stored.extract_if((user, 0)..=(user, usize::MAX), |_, _| true);
        own.map(|((_, scenario), session)| (scenario, session)).collect()
    }

    pub(crate) fn put(&self, user: u64, scenario: usize, session: Session) {
        self.stored().insert((user, scenario), session);
    }
}
