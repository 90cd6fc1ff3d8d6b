//! One virtual user's state in one scenario. Logging in to one scenario does not log it in to another.

use std::borrow::Cow;

use plimsoll_client::{Browser, CookieJar, Problem};
use plimsoll_model::plan::Target;

#[derive(Default)]
pub(crate) struct Session {
    variables: SparseMap<Variable>,
    /// Its per-user counters.
    counters: SparseMap<u64>,
    /// For each `shuffle`, the branches that are still to be done.
    shuffled: SparseMap<Vec<usize>>,
    /// Its last request step failed.
    pub last_failed: bool,
    /// For each table, the row that was taken last.
    pub rows: Vec<usize>,
    pub browser: Browser,
    /// Where the last step ended, which is what a link is relative to.
    pub location: Option<Target>,
    /// The encoding of the last body that a step read, if it was HTML. A link's query is sent in it.
    pub link_encoding: Option<&'static encoding_rs::Encoding>,
    pub login: LoginState,
}

enum Variable {
    One(String),
    List(Vec<String>),
}

impl Default for Variable {
    fn default() -> Self {
        Self::One(String::new())
    }
}

/// A small sorted map. Indices are numbered across the whole plan, and one scenario may use very few.
#[derive(Default)]
struct SparseMap<T>(Vec<(usize, T)>);

impl<T: Default> SparseMap<T> {
    fn find(&self, index: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&index, |(own, _)| *own)
    }

    fn get(&self, index: usize) -> Option<&T> {
        Some(&self.0[self.find(index).ok()?].1)
    }

    fn entry(&mut self, index: usize) -> &mut T {
        let at = self.find(index).unwrap_or_else(|at| {
            self.0.insert(at, (index, T::default()));
            at
        });
        &mut self.0[at].1
    }
}

/// How far the `once` steps have come.
#[derive(Default)]
pub(crate) enum LoginState {
    #[default]
    NotBegun,
    /// Their rows have been taken, and are kept for a retry if they fail.
    Begun,
    /// They failed before the load. The user's first iteration fails for that, as if they had been part of it.
    Failed(Problem),
    /// With the cookies that they left, if each iteration is to begin with those alone.
    Done(CookieJar),
}

impl Session {
    /// A list reads as its values with commas between them.
    pub fn get(&self, variable: usize) -> Option<Cow<'_, str>> {
        Some(match self.variables.get(variable)? {
            Variable::One(value) => value.into(),
            Variable::List(values) => values.join(",").into(),
        })
    }

    pub fn values(&self, variable: usize) -> &[String] {
        match self.variables.get(variable) {
            Some(Variable::One(value)) => std::slice::from_ref(value),
            Some(Variable::List(values)) => values,
            None => &[],
        }
    }

    pub fn set(&mut self, variable: usize, value: String) {
        *self.variables.entry(variable) = Variable::One(value);
    }

    pub fn set_list(&mut self, variable: usize, values: Vec<String>) {
        *self.variables.entry(variable) = Variable::List(values);
    }

    /// How many times this user has taken the counter of this index before.
    pub fn take_counter(&mut self, counter: usize) -> u64 {
        let next = self.counters.entry(counter);
        std::mem::replace(next, *next + 1)
    }

    pub fn shuffled(&mut self, counter: usize) -> &mut Vec<usize> {
        self.shuffled.entry(counter)
    }

    pub fn forget_variables(&mut self) {
        self.variables.0.clear();
        self.counters.0.clear();
        (self.last_failed, self.location) = (false, None);
    }

    pub fn is_logged_in(&self) -> bool {
        matches!(self.login, LoginState::Done(_))
    }

    /// Whether the next iteration would be no different without it.
    pub fn is_blank(&self) -> bool {
        matches!(self.login, LoginState::NotBegun)
            && self.variables.0.is_empty()
            && self.counters.0.is_empty()
            && self.browser.cookies.is_empty()
            && self.browser.cache.is_empty()
    }
}
