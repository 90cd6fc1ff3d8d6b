//! The figures of each scenario, group and step. A plan may have very many, so a thread has only those that it used,
//! and no more of those than a limit.

use std::ops::{Index, IndexMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plimsoll_model::result::Part;
use serde::{Deserialize, Serialize};

/// About 4 MB. A thread that has used this many adds them to what all threads share, and begins again.
const MOST_IN_A_THREAD: usize = 4_096;

type Used = Vec<Option<Box<Part>>>;

/// What the threads of one process have in common.
#[derive(Debug, Default)]
pub(crate) struct SharedParts {
    /// With their names, and no counts.
    pub blank: Vec<Part>,
    /// Only the threads of a large plan ever lock it under load.
    handed_over: Mutex<Used>,
}

impl SharedParts {
    pub fn new(mut blank: Vec<Part>) -> Self {
        blank.shrink_to_fit();
        Self { handed_over: Mutex::new(vec![None; blank.len()]), blank }
    }

    fn handed_over(&self) -> MutexGuard<'_, Used> {
        self.handed_over.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Parts {
    /// Each process has its own already.
    #[serde(skip)]
    shared: Arc<SharedParts>,
    used: Used,
    #[serde(skip)]
    in_use: usize,
}

/// Leaves `from` empty.
fn move_into(into: &mut Used, from: &mut Used) {
    for (ours, theirs) in into.iter_mut().zip(from) {
        match (ours, theirs.take()) {
            (Some(ours), Some(theirs)) => ours.merge(&theirs),
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
    }
}

impl Parts {
    pub fn new(shared: Arc<SharedParts>) -> Self {
        Self { used: vec![None; shared.blank.len()], shared, in_use: 0 }
    }

    pub fn merge(&mut self, mut other: Self) {
        move_into(&mut self.used, &mut other.used);
    }

    /// At a thread's end, takes what any thread has handed over so far.
    pub fn take_handed_over(&mut self) {
        move_into(&mut self.used, &mut self.shared.handed_over());
    }

    pub fn count(&self) -> usize {
        self.used.len()
    }

    /// All of them, used or not.
    pub fn into_all(self) -> impl Iterator<Item = Part> {
        let Self { shared, used, .. } = self;
        let or_blank = move |(index, part): (usize, Option<Box<Part>>)| {
            part.map_or_else(|| shared.blank[index].clone(), |part| *part)
        };
        used.into_iter().enumerate().map(or_blank)
    }
}

impl Index<usize> for Parts {
    type Output = Part;

    fn index(&self, index: usize) -> &Part {
        self.used[index].as_deref().unwrap_or(&self.shared.blank[index])
    }
}

impl IndexMut<usize> for Parts {
    fn index_mut(&mut self, index: usize) -> &mut Part {
        if self.used[index].is_none() {
            if self.in_use == MOST_IN_A_THREAD {
                move_into(&mut self.shared.handed_over(), &mut self.used);
                self.in_use = 0;
            }
            self.in_use += 1;
        }
        self.used[index].get_or_insert_with(|| Box::new(self.shared.blank[index].clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_holds_few_of_a_large_plans_parts_and_no_count_is_lost() {
        let count = 3 * MOST_IN_A_THREAD;
        let shared = Arc::new(SharedParts::new(vec![Part::default(); count]));
        let mut threads = [(); 2].map(|()| Parts::new(shared.clone()));
        for index in (0..count).chain(0..count) {
            threads.iter_mut().for_each(|parts| parts[index].ok += index as u64);
        }
        let mut all = Parts::new(shared);
        for mut parts in threads {
            assert!(parts.used.iter().flatten().count() <= MOST_IN_A_THREAD);
            parts.take_handed_over();
            all.merge(parts);
        }
        assert!(all.into_all().map(|part| part.ok).eq((0..count as u64).map(|index| 4 * index)));
    }
}
