//! The text of the file that is being read.

use plimsoll_model::Invalid;

use super::located::Located;
use super::value::{OneOrMany, Value};

#[derive(Clone, Copy, Default)]
pub(crate) struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// For an imported plan, where in the original file each line came from.
    pub line_sources: &'a [String],
}

impl<'a> Source<'a> {
    /// Where the user wrote the value, as `file:line:column` or as the importer names it.
    pub fn location<T>(&self, value: &Located<T>) -> String {
        let position = value.position();
        let imported = (position.line as usize).checked_sub(1).and_then(|line| self.line_sources.get(line));
        imported.cloned().unwrap_or_else(|| format!("{}:{}:{}", self.name, position.line, position.column))
    }

    /// Reads a value, and adds its location to any error.
    pub fn at<T, R>(
        &self,
        value: &Located<T>,
        read: impl FnOnce(&T) -> Result<R, Invalid>,
    ) -> Result<R, Invalid> {
        read(value).map_err(|invalid| invalid.at(self.location(value)))
    }

    pub fn error<T>(&self, value: &Located<T>, cause: impl Into<String>, remedy: &str) -> Invalid {
        Invalid::new(cause, remedy).at(self.location(value))
    }

    /// A single value as the file spells it: `007` must not become `7`.
    pub fn spelling<T>(&self, value: &Located<T>) -> Option<&'a str> {
        self.text.get(value.position().bytes.clone()?)
    }

    /// Each of the values, with its text if it is a scalar.
    pub fn items<'v>(&self, values: &'v Located<OneOrMany>) -> Vec<(&'v Value, Option<&'v str>)>
    where
        'a: 'v,
    {
        let OneOrMany(value) = &**values;
        match value {
            Value::List(items) => items.iter().map(|item| (item, item.as_written(self.text))).collect(),
            one @ (Value::Boolean(_) | Value::Integer(_) | Value::Float(..)) => {
                vec![(one, self.spelling(values))]
            }
            one => vec![(one, one.as_text())],
        }
    }

    /// Reads each of the values as text.
    pub fn each<R>(
        &self,
        values: &Located<OneOrMany>,
        mut read: impl FnMut(&str) -> Result<R, Invalid>,
    ) -> Result<Vec<R>, Invalid> {
        let not_text = || {
            let remedy = "put quotes around text that contains braces, such as \"${name}\"";
            Invalid::new("this is not a value or a list of values", remedy)
        };
        self.at(values, |_| {
            self.items(values).into_iter().map(|(_, text)| read(text.ok_or_else(not_text)?)).collect()
        })
    }
}
