//! What one user remembers in one scenario. A user who is a member in one scenario is still a stranger in another.

use std::borrow::Cow;

use plimsoll_model::plan::Target;

use crate::Problem;
use crate::browser::{Cache, Jar};

#[derive(Default)]
pub(crate) struct Session {
    variables: Vec<Option<Held>>,
    turns: Vec<u64>,
    /// For each `shuffle`, the branches that are still to be done.
    shuffled: Vec<Vec<usize>>,
    /// Its last request step failed.
    pub last_failed: bool,
    /// For each table, the row that was taken last.
    pub rows: Vec<usize>,
    pub jar: Jar,
    pub cache: Cache,
    /// Where the last step ended, which is what a link is relative to.
    pub location: Option<Target>,
    /// That of the last body that a step read, if it was HTML. A link's query is sent in it.
    pub link_encoding: Option<&'static encoding_rs::Encoding>,
    pub once: Once,
}

enum Held {
    One(String),
    List(Vec<String>),
}

fn grown<T: Default>(all: &mut Vec<T>, index: usize) -> &mut T {
    if all.len() <= index {
        all.resize_with(index + 1, T::default);
    }
    &mut all[index]
}

/// How far the `once` steps have come.
#[derive(Default)]
pub(crate) enum Once {
    #[default]
    NotBegun,
    /// Their rows have been taken, and are kept for another try if they fail.
    Begun,
    /// They failed before the load. The user's first iteration fails for that, as if they had been part of it.
    Failed(Problem),
    /// With the cookies that they left, if each iteration is to begin with those alone.
    Done(Jar),
}

impl Session {
    /// A list reads as its values with commas between them.
    pub fn get(&self, variable: usize) -> Option<Cow<'_, str>> {
        Some(match self.variables.get(variable)?.as_ref()? {
            Held::One(value) => value.into(),
            Held::List(values) => values.join(",").into(),
        })
    }

    pub fn values(&self, variable: usize) -> &[String] {
        match self.variables.get(variable) {
            Some(Some(Held::One(value))) => std::slice::from_ref(value),
            Some(Some(Held::List(values))) => values,
            _ => &[],
        }
    }

    pub fn set(&mut self, variable: usize, value: String) {
        *grown(&mut self.variables, variable) = Some(Held::One(value));
    }

    pub fn set_list(&mut self, variable: usize, values: Vec<String>) {
        *grown(&mut self.variables, variable) = Some(Held::List(values));
    }

    /// How many times this user has taken the counter of this index before.
    pub fn take_turn(&mut self, counter: usize) -> u64 {
        let turns = grown(&mut self.turns, counter);
        std::mem::replace(turns, *turns + 1)
    }

    pub fn shuffled(&mut self, counter: usize) -> &mut Vec<usize> {
        grown(&mut self.shuffled, counter)
    }

    pub fn forget_variables(&mut self) {
        self.variables.clear();
        self.turns.clear();
        (self.last_failed, self.location) = (false, None);
    }

    pub fn is_logged_in(&self) -> bool {
        matches!(self.once, Once::Done(_))
    }

    /// Whether the next iteration would be no different without it.
    pub fn is_blank(&self) -> bool {
        matches!(self.once, Once::NotBegun)
            && self.variables.is_empty()
            && self.turns.is_empty()
            && self.jar.is_empty()
            && self.cache.is_empty()
    }
}
