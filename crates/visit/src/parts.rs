//! The figures of each scenario, group and step. A plan may have very many, so a thread has only those that it used.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use plimsoll_model::result::Part;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Parts {
    /// The program's, with their names and no counts. Each process has them already.
    #[serde(skip)]
    blank: Arc<[Part]>,
    used: Vec<Option<Box<Part>>>,
}

impl Parts {
    pub fn new(blank: Arc<[Part]>) -> Self {
        Self { used: vec![None; blank.len()], blank }
    }

    pub fn merge(&mut self, other: Self) {
        for (ours, theirs) in self.used.iter_mut().zip(other.used) {
            match (ours, theirs) {
                (Some(ours), Some(theirs)) => ours.merge(&theirs),
                (ours, theirs) => *ours = ours.take().or(theirs),
            }
        }
    }

    pub fn count(&self) -> usize {
        self.blank.len()
    }

    /// All of them, used or not.
    pub fn into_all(self) -> impl Iterator<Item = Part> {
        let Self { blank, used } = self;
        used.into_iter()
            .enumerate()
            .map(move |(index, part)| part.map_or_else(|| blank[index].clone(), |part| *part))
    }
}

impl Index<usize> for Parts {
    type Output = Part;

    fn index(&self, index: usize) -> &Part {
        self.used[index].as_deref().unwrap_or(&self.blank[index])
    }
}

impl IndexMut<usize> for Parts {
    fn index_mut(&mut self, index: usize) -> &mut Part {
        self.used[index].get_or_insert_with(|| Box::new(self.blank[index].clone()))
    }
}
