//! CSV Data Sets. A table in the plan stands for one of JMeter's places in a file, which several elements may share.

use std::collections::HashSet;

use plimsoll_formats::{Decoded, Encoding};

use super::text::Text;
use super::variables::Binding;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Step};
use crate::jmeter::tree::{AtEnd, Csv, Element, Sharing};

pub(super) struct Table {
    place: String,
    layout: Layout,
    /// As the first element to read each of them names it.
    columns: Vec<String>,
    /// The plan takes the columns from the file's first line.
    has_header: bool,
    /// What the file holds, if it is there.
    glance: Option<Glance>,
}

/// How a file is read, on which the elements that share a place in it must agree.
#[derive(PartialEq)]
struct Layout {
    path: String,
    encoding: Option<Encoding>,
    separator: Option<char>,
    quoted: bool,
    skips_first: bool,
    order: &'static str,
}

struct Glance {
    header: Vec<String>,
    widest: usize,
    /// Some cell has quotes or spaces that a plan would take off.
    has_padding: bool,
}

/// An element's taking of a row.
pub(super) struct Row {
    pub step: Step,
    /// Its variables, if they are no more than the row's cells.
    cells: Option<Vec<String>>,
}

impl Row {
    /// A plan takes a row for each iteration by itself, of each table that it reads.
    pub fn goes_without_saying(&self, read: &HashSet<String>) -> bool {
        self.cells
            .as_ref()
            .is_some_and(|cells| cells.is_empty() || cells.iter().any(|name| read.contains(name)))
    }
}

impl Glance {
    fn of(bytes: &[u8], layout: &Layout) -> Option<Self> {
        let text = Decoded::new(&layout.path, bytes, layout.encoding).ok()?.text;
        let is_separator = |c: char| layout.separator.map_or(",;\t|".contains(c), |given| given == c);
        let lines = || text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("sep="));
        let name = |cell: &str| cell.trim().trim_matches('"').to_owned();
        Some(Self {
            header: lines().next()?.split(is_separator).map(name).collect(),
            widest: lines().map(|line| line.split(is_separator).count()).max()?,
            has_padding: lines()
                .any(|line| line.contains('"') || line.split(is_separator).any(|cell| cell.trim() != cell)),
        })
    }
}

impl Table {
    /// Its entry in the plan's `data`, without the keys that the file shows would change nothing.
    pub fn written(self) -> Map {
        let Layout { path, encoding, separator, quoted, skips_first, order } = self.layout;
        let (glance, is_named) = (self.glance.as_ref(), !self.has_header);
        let has_spare = is_named && glance.is_none_or(|glance| glance.widest > self.columns.len());
        Map::at(&self.place)
            .with("file", draft::literal(&path))
            .with_any("encoding", encoding.map(Encoding::name))
            .with_any("order", Some(order).filter(|order| *order != "sequential"))
            .with_any("separator", separator.filter(|c| *c != ',' || is_named).map(String::from))
            .with_any("skip", (skips_first && is_named).then_some(1_u64))
            .with_any("columns", is_named.then_some(self.columns))
            .with_any("plain", (!quoted && glance.is_none_or(|glance| glance.has_padding)).then_some(true))
            .with_any("spare_cells", has_spare.then_some(true))
    }

    /// The column at this index, which gets this name unless it has one.
    fn column(&mut self, index: usize, name: &str) -> Option<&String> {
        if index == self.columns.len() && !self.has_header {
            let is_taken = self.columns.iter().any(|known| known == name);
            self.columns.push(if is_taken { format!("{name}_{}", index + 1) } else { name.to_owned() });
        }
        self.columns.get(index)
    }
}

impl Lowering<'_> {
    fn layout(&mut self, csv: &Csv, path: String, has_header: bool) -> Result<Layout, Gap> {
        let separator = self.constant(&csv.separator)?.replace("\\t", "\t");
        if !csv.quoted && separator.chars().count() > 1 {
            return Err(format!("the delimiter {separator:?} has more than one character"));
        }
        let encoding = match self.constant(&csv.encoding)?.trim() {
            "" => None,
            // Without a byte-order mark, Java takes it to be big-endian.
            name if name.eq_ignore_ascii_case("utf-16") => "utf-16be".parse().ok(),
            name => Some(name.parse().map_err(|_| format!("the fileEncoding {name:?} is not supported"))?),
        };
        let recycles = csv.at_end == AtEnd::Recycle;
        if csv.at_random && !recycles {
            self.warn("its rows are used again when they run out");
        }
        let order = match (csv.at_random, csv.sharing == Sharing::Thread, recycles) {
            (true, ..) => "random",
            (_, true, true) => "per-user",
            (_, true, false) => "unique-per-user",
            (_, false, true) => "sequential",
            (_, false, false) => "unique",
        };
        let (separator, skips_first) = (separator.chars().next(), csv.skips_first || has_header);
        Ok(Layout { path, encoding, separator, quoted: csv.quoted, skips_first, order })
    }

    /// The name of the table that the element reads, and each of its variables with the cell that it stands for.
    fn table(&mut self, element: &Element, csv: &Csv) -> Result<(String, Vec<(String, Text)>), Gap> {
        let ((path, contents), names) = (self.file(&csv.file)?, self.constant(&csv.names)?);
        let sharers = match &csv.sharing {
            Sharing::All => String::new(),
            Sharing::Group => format!("group {}", self.group.id),
            Sharing::Thread => format!("thread {} {}", self.group.id, csv.at_random),
            Sharing::Named(id) => format!("id {}", self.constant(id)?),
            Sharing::Element => format!("element {}", element.id()),
        };
        let stem = path.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or_default();
        let name = self.name_for(format!("table {} {path} {sharers}", self.index), stem);
        let has_header = names.trim().is_empty();
        let layout = self.layout(csv, path, has_header)?;
        if let Some(first) = self.tables.get(&name).filter(|first| first.layout != layout) {
            return Err(format!(
                "its place in the file is shared with {}, which reads the file in another way",
                first.place
            ));
        }
        let table = self.tables.entry(name.clone()).or_insert_with(|| {
            let glance = contents.and_then(|bytes| Glance::of(&bytes, &layout));
            let columns =
                glance.as_ref().filter(|_| has_header).map_or(Vec::new(), |glance| glance.header.clone());
            Table { place: element.place.clone(), layout, columns, has_header, glance }
        });
        let variables: Vec<String> = match has_header {
            true => table.glance.as_ref().map_or(Vec::new(), |glance| glance.header.clone()),
            false => names.split(',').map(|name| name.trim().to_owned()).collect(),
        };
        let cell = |(index, variable): (usize, String)| {
            let cell = Text::slot(format!("{name}.{}", table.column(index, &variable)?), false);
            (!variable.is_empty()).then_some((variable, cell))
        };
        let cells: Vec<_> = variables.into_iter().enumerate().filter_map(cell).collect();
        if cells.is_empty() && self.unread_table.replace(name.clone()).is_some_and(|other| other != name) {
            self.warn("without the files, there is no telling which has which column; all are taken to be this one's");
        }
        Ok((name, cells))
    }

    pub(super) fn csv(&mut self, element: &Element, csv: &Csv) -> Result<Row, Gap> {
        let (table, cells) = self.table(element, csv)?;
        let ends = csv.at_end != AtEnd::Recycle && !csv.at_random;
        self.group.runs_out |= ends && csv.at_end == AtEnd::StopThread;
        // A cell can stand for a variable only while nothing else takes a row of the table or sets the variable.
        if *self.group.tables.entry(table.clone()).or_insert(element.id()) != element.id() {
            self.learned.shared_tables.insert(table.clone());
        }
        for (name, cell) in &cells {
            if matches!(self.bindings.get(name), Some(Binding::Changing(other)) if other != cell) {
                self.learned.assigned.insert((self.index, name.clone()));
            }
        }
        let marks = ends && csv.at_end == AtEnd::Mark;
        let is_copied = marks
            || self.learned.shared_tables.contains(&table)
            || cells.iter().any(|(name, _)| self.learned.assigned.contains(&(self.index, name.clone())));
        let mut lists = Vec::new();
        if is_copied && !cells.is_empty() {
            let mut set = |value: &dyn Fn(&Text) -> String| {
                let values: Map =
                    cells.iter().map(|(name, cell)| (self.assign(name, false), value(cell))).collect();
                vec![Step::plain(&element.place, "set", values)]
            };
            lists.push(("steps", set(&Text::template)));
            lists.extend(marks.then(|| ("else", set(&|_| "<EOF>".to_owned()))));
        } else {
            self.bindings
                .extend(cells.iter().map(|(name, cell)| (name.clone(), Binding::Changing(cell.clone()))));
        }
        if ends && !marks && self.group.has_new_threads {
            lists.push(("else", vec![Step::plain(&element.place, "stop", self.end_of_thread())]));
        }
        let is_plain = !(is_copied || ends && csv.sharing == Sharing::Thread);
        Ok(Row {
            step: Step::Other(Map::at(&element.place).with("next_row", table), lists),
            cells: is_plain.then(|| cells.into_iter().map(|(name, _)| name).collect()),
        })
    }
}
