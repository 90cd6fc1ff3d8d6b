//! A whole script, with the origins that it may load and its crash test.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fetch::Fetch;
use super::scenario::Scenario;
use super::step::{Step, fetches_in};
use super::user_options::Visitors;
use crate::plan::request::Target;
use crate::plan::table::Table;
use crate::plan::template::{Escape, Part, Template, Value};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// The plan's title or file, or the URL that it was made from.
    pub name: String,
    pub scenarios: Vec<Scenario>,
    pub tables: Vec<Arc<Table>>,
    /// The names of the variables that steps set or extract.
    pub variables: Vec<String>,
    /// The starting values of the first of those.
    pub initial: Vec<String>,
    /// The names of the counters, which `counter()`, `one_of` and exact shares use.
    pub counters: Vec<String>,
    pub origins: Origins,
    /// The setting for the whole plan. What applies is each scenario's `user_options`.
    pub visitors: Visitors,
    /// For a replay: when each iteration is due. Iteration `n` takes row `n` of each table.
    pub timetable: Option<Arc<[Duration]>>,
    /// It is never sent to a worker.
    #[serde(skip)]
    pub crash: Option<Box<Crash>>,
}

/// The only origins that load may go to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    /// Those that steps send to.
    pub named: Vec<Target>,
    /// Those that only a redirect, an asset or an extracted link may lead to.
    pub allowed: Vec<Target>,
    /// Those whose requests go to the first named origin instead.
    pub moved: Vec<Target>,
}

impl Script {
    /// Every request, in the order of the plan.
    pub fn fetches(&self) -> Vec<&Fetch> {
        let lists = self.scenarios.iter().flat_map(|scenario| [&scenario.once, &scenario.steps]);
        lists.flat_map(|steps| fetches_in(steps)).collect()
    }
}

/// A command that runs during the load, and steps that read back each acknowledged write afterwards.
#[derive(Debug, Clone, PartialEq)]
pub struct Crash {
    /// Into the measured time.
    pub at: Duration,
    /// For `sh -c`. It may contain credentials, so it is never shown or saved.
    pub command: String,
    /// The values of its templates, which it reads from its environment.
    pub environment: Vec<(String, String)>,
    pub folder: PathBuf,
    /// How long to wait after the load for the command to end, and then for each response to the read-back.
    pub patience: Duration,
    /// The variables that make up a write.
    pub remembered: Vec<usize>,
    pub read_back: Scenario,
}

impl Crash {
    /// A script that reads back one of `writes` in each iteration. They are the last of its tables.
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
