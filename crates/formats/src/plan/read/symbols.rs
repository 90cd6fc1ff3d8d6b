//! The names that templates can use: constants, variables, data tables, counters and the environment.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Table;
use plimsoll_model::plan::template::Value;

use crate::suggest::{closest, nearest};

pub(super) struct Symbols<'a> {
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    /// The plan's `variables`, and those of `--var`.
    pub constants: IndexMap<String, String>,
    pub tables: Vec<Arc<Table>>,
    pub variables: Variables,
    /// A counter is declared by its first use, in the middle of a template.
    counters: RefCell<IndexSet<String>>,
}

/// The variables that each user has its own value of.
#[derive(Default)]
pub(super) struct Variables {
    pub names: IndexSet<String>,
    /// The starting values of the first of them.
    pub initial: Vec<String>,
    /// Those that the steps so far in this scenario assign.
    assigned: BTreeSet<usize>,
}

impl Variables {
    /// Starts a scenario, in which only the variables with a starting value and those in `given` have one.
    pub fn reset(&mut self, given: &[usize]) {
        self.assigned = (0..self.initial.len()).chain(given.iter().copied()).collect();
    }

    /// The variable's index, if it has a value here.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.names.get_index_of(name).filter(|index| self.assigned.contains(index))
    }

    pub fn assigned(&self) -> impl Iterator<Item = &String> {
        self.assigned.iter().map(|index| &self.names[*index])
    }
}

impl<'a> Symbols<'a> {
    pub fn new(environment: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let (constants, tables, variables, counters) = Default::default();
        Self { environment, constants, tables, variables, counters }
    }

    /// Records that the variable has a value from here on, and returns its index.
    pub fn assign(&mut self, name: &str) -> Result<usize, Invalid> {
        check_name(name)?;
        if self.constants.contains_key(name) {
            let cause = format!("{name} is among the plan's variables, which never change");
            return Err(Invalid::new(
                cause,
                "give this one another name, or move the first value to `initial`",
            ));
        }
        let (index, _) = self.variables.names.insert_full(name.to_owned());
        self.variables.assigned.insert(index);
        Ok(index)
    }

    /// The index of the counter of this name, or else of a new one.
    pub fn counter(&self, name: Option<&str>) -> usize {
        let mut counters = self.counters.borrow_mut();
        let name = name.map_or_else(|| format!("#{}", counters.len()), |name| format!("{name:?}"));
        counters.insert_full(name).0
    }

    pub fn counters(&self) -> Vec<String> {
        self.counters.borrow().iter().cloned().collect()
    }

    pub fn environment_variable(&self, name: &str) -> Result<String, Invalid> {
        (self.environment)(name).ok_or_else(|| {
            Invalid::new(format!("the environment has no {name}"), format!("export {name} first"))
        })
    }

    pub fn table(&self, name: &str) -> Result<usize, Invalid> {
        self.tables.iter().position(|table| table.name == name).ok_or_else(|| {
            let known: Vec<&str> = self.tables.iter().map(|table| &table.name[..]).chain(["env"]).collect();
            Invalid::new(format!("no data is named {name:?}"), nearest(name, &known))
        })
    }

    pub fn cell(&self, name: &str, column: &str) -> Result<Value, Invalid> {
        let table = self.table(name)?;
        let columns = &self.tables[table].columns;
        let mut exact = (0..columns.len()).filter(|index| columns[*index] == column);
        let ignoring_case = || columns.iter().position(|known| known.to_lowercase() == column.to_lowercase());
        match (exact.next().or_else(ignoring_case), exact.next()) {
            (Some(column), None) => Ok(Value::Cell { table, column }),
            (Some(_), Some(_)) => {
                Err(Invalid::new(format!("the data {name} has two columns {column:?}"), "rename one"))
            }
            (None, _) => {
                // The columns are not listed: in a file with no header they are data, and may be passwords.
                let known: Vec<&str> = columns.iter().map(String::as_str).collect();
                let remedy = match closest(column, &known) {
                    Some(guess) => format!("did you mean {guess}?"),
                    None => "add it to the file's header; if the file has none, give `columns`".to_owned(),
                };
                Err(Invalid::new(format!("the data {name} has no column {column:?}"), remedy))
            }
        }
    }
}

pub(super) fn check_name(name: &str) -> Result<(), Invalid> {
    if name.is_empty() || name == "env" || name.contains(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
    {
        return Err(Invalid::new(
            format!("{name:?} cannot be a name"),
            "use letters, digits, _ and -, and not `env`",
        ));
    }
    Ok(())
}
