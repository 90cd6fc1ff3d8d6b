//! Unique names for the plan's variables and tables.

use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub(super) struct Names {
    by_key: HashMap<String, String>,
    taken: HashSet<String>,
}

impl Names {
    /// The name of what `key` identifies: `preferred`, with a number added if something else has that name.
    pub fn get(&mut self, key: String, preferred: &str) -> String {
        let allocate = || {
            let base = sanitized(preferred);
            let numbered = (2..).map(|number| format!("{base}_{number}"));
            let mut candidates = [base.clone()].into_iter().chain(numbered);
            candidates.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
        };
        self.by_key.entry(key).or_insert_with(allocate).clone()
    }
}

/// The closest name that a plan allows.
pub(super) fn sanitized(name: &str) -> String {
    let name: String =
        name.trim().chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if name.is_empty() || name == "env" || name.parse::<f64>().is_ok() { format!("{name}_") } else { name }
}
