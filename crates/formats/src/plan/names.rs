//! What the words between `${` and `}` stand for.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Table;
use plimsoll_model::plan::template::Value;

use super::functions;
use crate::nearest;

pub(super) struct Names<'a> {
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    pub constants: IndexMap<String, String>,
    pub tables: Vec<Arc<Table>>,
    /// All that any step gives a value to.
    pub variables: Vec<String>,
    /// Those that the steps so far in this scenario give one.
    pub given: BTreeSet<usize>,
    /// The values that the first of them begin with.
    pub initial: Vec<String>,
    pub counters: RefCell<IndexSet<String>>,
}

pub(super) enum Meaning {
    Known(String),
    Later(Value),
}

impl Names<'_> {
    /// A step gives `name` a value. Returns its index.
    pub fn give(&mut self, name: &str) -> Result<usize, Invalid> {
        check_name(name)?;
        if self.constants.contains_key(name) {
            let remedy = "give this one another name, or move the first value to `initial`";
            return Err(Invalid::new(
                format!("{name} is among the plan's variables, which never change"),
                remedy,
            ));
        }
        let index = self.variables.iter().position(|known| known == name).unwrap_or_else(|| {
            self.variables.push(name.to_owned());
            self.variables.len() - 1
        });
        self.given.insert(index);
        Ok(index)
    }

    /// The index of the counter of this name, or else of a new one.
    pub fn counter(&self, name: Option<&str>) -> usize {
        let mut counters = self.counters.borrow_mut();
        let name = name.map_or_else(|| format!("#{}", counters.len()), |name| format!("{name:?}"));
        counters.insert_full(name).0
    }

    /// The index of a variable that steps give values to.
    pub fn changing(&self, name: &str) -> Result<usize, Invalid> {
        match self.variable(name.trim())? {
            Meaning::Later(Value::Variable(index)) => Ok(index),
            _ => Err(Invalid::new(format!("{name} has only one value"), "extract a list with `pick: all`")),
        }
    }

    pub fn table(&self, name: &str) -> Result<usize, Invalid> {
        self.tables.iter().position(|table| table.name == name).ok_or_else(|| {
            let known: Vec<&str> = self.tables.iter().map(|table| &table.name[..]).chain(["env"]).collect();
            Invalid::new(format!("no data is named {name:?}"), nearest(name, &known))
        })
    }

    pub fn resolve(&self, words: &str) -> Result<Meaning, Invalid> {
        let cell = words.split_once('.').filter(|(table, _)| !table.contains('('));
        match (cell, words.strip_suffix(')').and_then(|call| call.split_once('('))) {
            (Some(("env", name)), _) => self.environment(name),
            (Some((table, column)), _) => self.cell(table, column).map(Meaning::Later),
            (_, Some(("env", name))) => self.environment(name.trim()),
            (_, Some((function, arguments))) => self.call(function.trim(), arguments).map(Meaning::Later),
            (None, None) => self.variable(words),
        }
    }

    fn environment(&self, name: &str) -> Result<Meaning, Invalid> {
        let missing =
            || Invalid::new(format!("the environment has no {name}"), format!("export {name} first"));
        (self.environment)(name).map(Meaning::Known).ok_or_else(missing)
    }

    fn variable(&self, name: &str) -> Result<Meaning, Invalid> {
        if let Some(value) = self.constants.get(name) {
            return Ok(Meaning::Known(value.clone()));
        }
        if let Some(index) = self.given.iter().find(|index| self.variables[**index] == name) {
            return Ok(Meaning::Later(Value::Variable(*index)));
        }
        let given = self.given.iter().map(|index| &self.variables[*index]);
        let known: Vec<&str> = self.constants.keys().chain(given).map(String::as_str).collect();
        let owner = self.tables.iter().find(|table| table.columns.iter().any(|column| column == name));
        let remedy = match (owner, nearest(name, &known)) {
            (Some(table), _) => format!("did you mean {}.{name}?", table.name),
            _ if functions::all().contains(&name) => format!("did you mean {name}()?"),
            (_, guess) if guess.ends_with('?') => guess,
            _ if (self.environment)(name).is_some() => format!("did you mean env.{name}?"),
            _ => format!(
                "extract or set it in an earlier step, or give --var {name}=VALUE; a plain ${{ is written $${{"
            ),
        };
        Err(Invalid::new(format!("the variable {name:?} is not known here"), remedy))
    }

    fn cell(&self, name: &str, column: &str) -> Result<Value, Invalid> {
        let table = self.table(name)?;
        let columns = &self.tables[table].columns;
        let mut same = (0..columns.len()).filter(|index| columns[*index] == column).peekable();
        let alike = || columns.iter().position(|known| known.to_lowercase() == column.to_lowercase());
        match (same.next().or_else(alike), same.peek()) {
            (Some(column), None) => Ok(Value::Cell { table, column }),
            (Some(_), Some(_)) => {
                Err(Invalid::new(format!("the data {name} has two columns {column:?}"), "rename one"))
            }
            (None, _) => {
                // A file with no header has a row of data there, which may hold a password.
                let known: Vec<&str> = columns.iter().map(String::as_str).collect();
                let remedy = Some(nearest(column, &known)).filter(|guess| guess.ends_with('?'));
                let otherwise =
                    || "add it to the file's header; if the file has none, give `columns`".to_owned();
                Err(Invalid::new(
                    format!("the data {name} has no column {column:?}"),
                    remedy.unwrap_or_else(otherwise),
                ))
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
