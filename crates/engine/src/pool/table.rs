//! Which connections each virtual user has.

use std::ops::{Index, IndexMut};

use plimsoll_proto::Protocol;
use plimsoll_proto::session::Outgoing;

use super::connection::Connection;
use super::error::Stage;

/// A user's connections are a list through their `sibling`s, so a user with one connection needs no allocation.
pub(super) struct Connections<R> {
    all: Vec<Connection<R>>,
    /// By user.
    first: Vec<Option<u32>>,
}

impl<'p, R: Outgoing<'p>> Connections<R> {
    pub fn new() -> Self {
        Self { all: Vec::new(), first: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Connection<R>> {
        self.all.iter()
    }

    #[inline]
    pub fn of_user(&self, owner: u32) -> impl Iterator<Item = usize> {
        let first = self.first.get(owner as usize).copied().flatten();
        std::iter::successors(first, |index| self.all[*index as usize].sibling).map(|index| index as usize)
    }

    /// An open connection with room if the user has one, or else a closed one.
    #[inline]
    pub fn find(&self, owner: u32, origin: usize) -> Option<usize> {
        let mut closed = None;
        for index in self.of_user(owner) {
            let connection = &self.all[index];
            if connection.origin as usize == origin && connection.session.has_room() {
                if connection.stage() != Stage::Closed {
                    return Some(index);
                }
                closed = Some(index);
            }
        }
        closed
    }

    #[cold]
    pub fn add(&mut self, owner: u32, origin: usize, protocol: Protocol) -> usize {
        self.first.resize(self.first.len().max(owner as usize + 1), None);
        let index = self.all.len();
        let sibling = self.first[owner as usize].replace(index as u32);
        self.all.push(Connection::new(owner, sibling, origin, protocol));
        index
    }
}

impl<R> Index<usize> for Connections<R> {
    type Output = Connection<R>;

    #[inline]
    fn index(&self, index: usize) -> &Connection<R> {
        &self.all[index]
    }
}

impl<R> IndexMut<usize> for Connections<R> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut Connection<R> {
        &mut self.all[index]
    }
}
