//! Files, counters and User Parameters.

use super::text::Text;
use super::{Gap, Lowering};
use crate::draft::{Map, Step};
use crate::jmeter::dialects;
use crate::jmeter::tree::{Counter, Element};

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

    pub(super) fn counter(&mut self, element: &Element, counter: &Counter) -> Result<Vec<Step>, Gap> {
        let whole = |number: Option<f64>| number.map(|number| number as i64);
        let (first, last) =
            (whole(self.number(&counter.first)?).unwrap_or(0), whole(self.number(&counter.last)?));
        let name = self.constant(&counter.name)?;
        let mut steps = Vec::new();
        let number = match counter.step.as_ref().map(|step| self.number(step)).transpose()?.map(whole) {
            None => Text::slot(format!("random({first}, {})", last.unwrap_or(i32::MAX.into())), true),
            Some(step) if counter.restarts_each_iteration => {
                let (step, count) = (step.unwrap_or(0), self.state(element, "count", "0"));
                let (name, before) = (&count.name, first.saturating_sub(step).to_string());
                self.group.start.push(count.set(&self.place, &before));
                steps.push(count.set(&self.place, &format!("${{sum({name}, {step})}}")));
                if let Some(last) = last {
                    let is_past = Map::at(&self.place).with("if", format!("${{{name}}} > {last}"));
                    steps.extend(Step::around(is_past, vec![count.set(&self.place, &first.to_string())]));
                }
                Text::slot(name, true)
            }
            Some(step) => {
                let own = self.name_for(format!("counter {}", element.id()), &format!("{name}s"));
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
        steps.push(self.set(&name, &Text::plain(before).then(number).then(Text::plain(after))));
        Ok(steps)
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
            steps.extend(if columns == 1 {
                own
            } else {
                let thread = self.thread_number().argument();
                let condition = format!("${{remainder({thread}, {columns})}} == {}", (column + 1) % columns);
                Step::around(Map::at(&self.place).with("if", condition), own)
            });
        }
        Ok(steps)
    }
}
