//! What gives variables new values in each round of the controller that holds it: data files and counters.

use super::functions::sum;
use super::text::Text;
use super::variables::Binding;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Step};
use crate::jmeter::dialects;
use crate::jmeter::tree::{Counter, Csv, Element};

impl Lowering<'_> {
    pub(super) fn path(&self, written: &str) -> String {
        let path = written.trim().replace('\\', "/");
        if path.starts_with('/') {
            path
        } else {
            format!("{}{}", self.plan.folder, path.trim_start_matches("./"))
        }
    }

    /// The path of a file that is read when the plan runs.
    pub(super) fn file(&mut self, written: &str) -> Result<(String, Option<Vec<u8>>), Gap> {
        let path = self.constant(written)?;
        let path = self.path(&path);
        let contents = self.remarks.file(&self.place, &path, self.sources);
        Ok((path, contents))
    }

    /// Binds its columns, and returns the name of its table.
    pub(super) fn csv(&mut self, element: &Element, csv: &Csv) -> Result<String, Gap> {
        let (path, contents) = self.file(&csv.file)?;
        let stem =
            path.rsplit('/').next().and_then(|file| file.split('.').next()).unwrap_or_default().to_owned();
        let owner = if csv.for_each_group { &self.group.name[..] } else { "" };
        let table =
            self.name_for(format!("table {} {path} {owner} {} {}", self.index, csv.order, csv.names), &stem);
        let separator = self.constant(&csv.separator)?.replace("\\t", "\t");
        let (names, text) = (
            self.constant(&csv.names)?,
            contents.map(|bytes| plimsoll_formats::glimpse(&bytes[..bytes.len().min(1_000_000)])),
        );
        let header = text
            .as_ref()
            .and_then(|text| text.lines().find(|line| !line.trim().is_empty() && !line.starts_with("sep=")));
        let is_separator =
            |c: char| if separator.is_empty() { ",;\t|".contains(c) } else { separator.starts_with(c) };
        let given: Vec<String> = names
            .split(',')
            .map(|name| name.trim().to_owned())
            .filter(|_| !names.trim().is_empty())
            .collect();
        let found = header
            .into_iter()
            .flat_map(|line| line.split(is_separator))
            .map(|name| name.trim().trim_matches('"').to_owned());
        for name in if given.is_empty() { found.collect() } else { given.clone() } {
            self.bindings
                .insert(name.clone(), Binding::Changing(Text::slot(format!("{table}.{name}"), false)));
        }
        if given.is_empty()
            && header.is_none()
            && self.unread_table.replace(table.clone()).is_some_and(|other| other != table)
        {
            self.warn(format!(
                "without the files, there is no telling which has which column; all are taken to be {path}'s"
            ));
        }
        self.group.runs_out |= csv.order == "unique";
        // Where the file shows that they would change nothing, the plan can do without these.
        let holds = |found: &dyn Fn(&str) -> bool| {
            text.as_ref().is_none_or(|text| text.len() > 900_000 || text.lines().any(found))
        };
        let is_plain = !csv.quoted
            && holds(&|line| line.contains('"') || line.split(is_separator).any(|cell| cell.trim() != cell));
        let has_spare = !given.is_empty() && holds(&|line| line.split(is_separator).count() > given.len());
        let map = Map::default()
            .with("file", draft::literal(&path))
            .with_any("order", Some(csv.order).filter(|order| *order != "sequential"))
            .with_any(
                "separator",
                separator.chars().next().filter(|c| *c != ',' || !given.is_empty()).map(String::from),
            )
            .with_any("skip", (csv.skips_first && !given.is_empty()).then_some(1_u64))
            .with_any("columns", Some(given))
            .with_any("plain", is_plain.then_some(true))
            .with_any("spare_cells", has_spare.then_some(true));
        self.tables.insert(table.clone(), Map { place: Some(element.place.clone()), ..map });
        Ok(table)
    }

    /// `round` is the number of the round that the counter stands in, from 1.
    pub(super) fn counter(&mut self, counter: &Counter, round: Option<&str>) -> Result<Step, Gap> {
        let whole = |number: Option<f64>| number.map(|number| number as i64);
        let (first, last) =
            (whole(self.number(&counter.first)?).unwrap_or(0), whole(self.number(&counter.last)?));
        let name = self.constant(&counter.name)?;
        let number = match counter.step.as_ref().map(|step| self.number(step)).transpose()?.map(whole) {
            None => Text::slot(format!("random({first}, {})", last.unwrap_or(i32::MAX.into())), true),
            Some(Some(1))
                if let (true, Some(round), None) = (counter.restarts_each_iteration, round, last) =>
            {
                sum(vec![Text::slot(round, true), Text::plain(first.saturating_sub(1).to_string())])
            }
            Some(_) if counter.restarts_each_iteration => {
                return Err("a counter that restarts must count by 1, with no maximum".to_owned());
            }
            Some(step) => {
                let own = self.name_for(format!("counter {}", self.place), &format!("{name}s"));
                let (function, last) = (
                    if counter.per_user { "user_counter" } else { "counter" },
                    last.map_or(String::new(), |last| format!(", {last}")),
                );
                Text::slot(format!("{function}(\"{own}\", {first}, {}{last})", step.unwrap_or(0)), true)
            }
        };
        let format = self.constant(&counter.format)?;
        let (before, digits, after) = dialects::number_format(&format)
            .ok_or_else(|| format!("the number format {format} is not supported"))?;
        let number = if digits > 1 {
            Text::call("pad", &[number, Text::plain(digits.to_string())], true)
        } else {
            number
        };
        Ok(self.set(&name, &Text::plain(before).then(number).then(Text::plain(after))))
    }

    /// Gives each user the values of its own column.
    pub(super) fn parameters(&mut self, values: &[(String, Vec<String>)]) -> Result<Vec<Step>, Gap> {
        let (columns, mut steps) = (values.iter().map(|(_, row)| row.len()).max().unwrap_or(0), Vec::new());
        for column in 0..columns {
            let mut own = Vec::new();
            for (name, row) in values {
                let value = self.text(row.get(column).map_or("", String::as_str))?;
                own.append(&mut self.pending);
                own.push(self.set(name, &value));
            }
            let condition = format!("${{remainder(member(), {columns})}} == {}", (column + 1) % columns);
            steps.extend(if columns == 1 {
                own
            } else {
                Step::around(Map::at(&self.place).with("if", condition), own)
            });
        }
        Ok(steps)
    }
}
