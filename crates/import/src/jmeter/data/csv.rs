//! CSV Data Sets. A table in the plan stands for one of JMeter's cursors in a file, which several elements may share.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;
use plimsoll_formats::plan::schema::{self, Data, Located};

use super::table::{Layout, Table};
use crate::builder::{Block, Step};
use crate::jmeter::eval::{Binding, Evaluator, Expression, Piece, Text};
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Csv, Element, OnEof, Sharing};

/// How the test uses its tables. Each pass of the translation adds to what the earlier passes found.
#[derive(Default, Clone, PartialEq)]
pub(crate) struct TableUsage {
    /// The tables from which several elements of one thread group take rows.
    shared: BTreeSet<String>,
    /// The tables whose cells are used as the host of a URL.
    naming_hosts: BTreeSet<String>,
}

/// The step in which an element takes a row.
pub(crate) struct Row {
    pub step: Step,
    /// The thread stops when the rows run out.
    pub ends_thread: bool,
    /// The element's variables, if they are only aliases of the row's cells.
    aliases: Option<Vec<String>>,
}

impl Row {
    /// Whether the step is redundant: a plan takes a row of each table that it reads at the start of an iteration.
    pub fn is_implicit(&self, read: &HashSet<String>) -> bool {
        let is_read = |names: &Vec<String>| names.is_empty() || names.iter().any(|name| read.contains(name));
        self.aliases.as_ref().is_some_and(is_read)
    }
}

/// Each of an element's variables, with the cell that it stands for.
type Cells = Vec<(String, Text)>;

pub(crate) struct Tables {
    pub usage: TableUsage,
    by_name: IndexMap<String, Table>,
    /// The id of the first element that takes rows, by thread group and table.
    first_readers: HashMap<(usize, String), usize>,
}

impl Tables {
    pub fn new(usage: TableUsage) -> Self {
        Self { usage, by_name: IndexMap::new(), first_readers: HashMap::new() }
    }

    pub fn into_data(self) -> IndexMap<String, Located<Data>> {
        let entry = |(name, table): (String, Table)| {
            let data = table.into_data(self.usage.naming_hosts.contains(&name));
            (name, data.into())
        };
        self.by_name.into_iter().map(entry).collect()
    }

    /// If a host comes from a table's cell, allows that table to name hosts and returns true.
    pub fn allow_hosts_from(&mut self, host: &Text) -> bool {
        let table = host.0.iter().find_map(|piece| match piece {
            Piece::Expression(Expression { code, known: None, .. }) => {
                code.split_once('.').map(|(table, _)| table).filter(|table| self.by_name.contains_key(*table))
            }
            _ => None,
        });
        table.map(|table| self.usage.naming_hosts.insert(table.to_owned())).is_some()
    }

    pub fn next_row(&mut self, eval: &mut Evaluator, element: &Element, csv: &Csv) -> Result<Row, Reason> {
        let (table, cells) = self.open(eval, element, csv)?;
        let (place, on_eof) = (&element.place, if csv.is_random { OnEof::Recycle } else { csv.on_eof });
        let is_copied = self.needs_copy(eval, element, &table, &cells) || on_eof == OnEof::Mark;
        let (mut steps, mut otherwise) = (Vec::new(), Vec::new());
        if is_copied && !cells.is_empty() {
            let mut set_all = |value: fn(&Text) -> String| {
                let entry =
                    |(name, cell): &(String, Text)| (eval.variables.assign(name, false), value(cell).into());
                let set = Some(cells.iter().map(entry).collect());
                Step::new(place, schema::Step { set, ..schema::Step::default() })
            };
            steps.push(set_all(Text::template));
            otherwise.extend((on_eof == OnEof::Mark).then(|| set_all(|_| "<EOF>".to_owned())));
        } else {
            cells.iter().for_each(|(name, cell)| eval.variables.bind(name, Binding::Dynamic(cell.clone())));
        }
        let ends_thread = on_eof == OnEof::StopThread;
        if ends_thread && eval.thread.is_per_arrival {
            otherwise.push(Step::stop(place, eval.thread.stop()));
        }
        let keys = schema::Step { next_row: Some(table.into()), ..schema::Step::default() };
        let is_explicit = is_copied || (ends_thread && csv.sharing == Sharing::Thread);
        Ok(Row {
            step: Block { place: place.clone(), keys, steps, otherwise }.into(),
            ends_thread,
            aliases: (!is_explicit).then(|| cells.into_iter().map(|(name, _)| name).collect()),
        })
    }

    /// A cell can stand for a variable only if nothing else takes a row of the table or sets the variable.
    fn needs_copy(&mut self, eval: &mut Evaluator, element: &Element, table: &str, cells: &Cells) -> bool {
        let key = (eval.thread.group_id, table.to_owned());
        if *self.first_readers.entry(key).or_insert(element.id()) != element.id() {
            self.usage.shared.insert(table.to_owned());
        }
        let variables = &mut eval.variables;
        for (name, cell) in cells {
            if matches!(variables.locals.bindings.get(name), Some(Binding::Dynamic(other)) if other != cell) {
                variables.usage.assigned.insert(name.clone());
            }
        }
        self.usage.shared.contains(table)
            || cells.iter().any(|(name, _)| variables.usage.assigned.contains(name))
    }

    /// Finds or adds the table that the element reads. Returns its name too.
    fn open(
        &mut self,
        eval: &mut Evaluator,
        element: &Element,
        csv: &Csv,
    ) -> Result<(String, Cells), Reason> {
        let ((path, contents), names) = (eval.file(&csv.file)?, eval.constant(&csv.names)?);
        let cursor = match &csv.sharing {
            Sharing::All => String::new(),
            Sharing::Group => format!("group {}", eval.thread.group_id),
            Sharing::Thread => format!("thread {} {}", eval.thread.group_id, csv.is_random),
            Sharing::Named(id) => format!("id {}", eval.constant(id)?),
            Sharing::Element => format!("element {}", element.id()),
        };
        let stem = path.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or_default();
        let name = eval.variables.name(format!("table {} {path} {cursor}", eval.variables.plan_index), stem);
        let has_header = names.trim().is_empty();
        let layout = Layout::new(eval, csv, path, has_header)?;
        if let Some(Table { place, .. }) = self.by_name.get(&name).filter(|first| first.layout != layout) {
            return Err(format!(
                "its position in the file is shared with {place}, which reads the file in another way"
            ));
        }
        let table = (self.by_name.entry(name.clone()))
            .or_insert_with(|| Table::new(&element.place, layout, has_header, contents));
        let variables = if has_header {
            table.header()
        } else {
            names.split(',').map(|name| name.trim().to_owned()).collect()
        };
        let cell = |(index, variable): (usize, String)| {
            let cell = Text::expression(format!("{name}.{}", table.column(index, &variable)?), false);
            (!variable.is_empty()).then_some((variable, cell))
        };
        let cells: Cells = variables.into_iter().enumerate().filter_map(cell).collect();
        let unread = &mut eval.variables.locals.unread_table;
        if cells.is_empty() && unread.replace(name.clone()).is_some_and(|other| other != name) {
            eval.log
                .warn("several data files are missing, so all unknown columns are assumed to be this one's");
        }
        Ok((name, cells))
    }
}
