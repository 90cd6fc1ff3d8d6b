//! A crash test: a command during the load, and steps that look for each acknowledged write afterwards.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Scenario, Script, Step};
use crate::plan::Table;
use crate::plan::template::{Escape, Part, Template, Value};

#[derive(Debug, Clone, PartialEq)]
pub struct Crash {
    /// Into the measured time.
    pub at: Duration,
    /// For `sh -c`. It may hold credentials, so it is never shown or saved.
    pub command: String,
    /// The values of its templates, which it reads from its environment.
    pub environment: Vec<(String, String)>,
    pub folder: PathBuf,
    /// How long the command's end is waited for after the load, and then each next answer to the read-back.
    pub patience: Duration,
    /// The variables that make up a write.
    pub remembered: Vec<usize>,
    pub read_back: Scenario,
}

impl Crash {
    /// What reads back one of `writes` in each iteration. They are the last of its tables.
    pub fn reading_back(&self, of: &Script, writes: Table) -> Script {
        let table = of.tables.len();
        let recall = |(column, variable): (usize, &usize)| {
            let mut cell = Template::default();
            cell.push(Part::Slot(Value::Cell { table, column }, Escape::None), &of.variables[*variable]);
            Step::Set(*variable, cell)
        };
        let steps = self.remembered.iter().enumerate().map(recall).chain(self.read_back.steps.clone());
        let scenarios = vec![Scenario { steps: steps.collect(), ..self.read_back.clone() }];
        let tables = of.tables.iter().cloned().chain([Arc::new(writes)]).collect();
        Script { scenarios, tables, crash: None, ..of.clone() }
    }
}
