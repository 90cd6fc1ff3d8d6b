//! Text with slots that are filled for each request. What is known before the run has been filled in already.

use std::fmt;
use std::ops::RangeInclusive;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::{Deserialize, Serialize};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// It displays as it was written, so that no value from the environment or a data file is ever shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Template {
    parts: Vec<Part>,
    written: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Part {
    Bytes(Vec<u8>),
    Slot(Value, Escape),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// An index into the script's variables.
    Variable(usize),
    /// Of the row that the user has taken from one of the script's tables.
    Cell {
        table: usize,
        column: usize,
    },
    Uuid,
    /// A whole number, both ends included.
    Random(i64, i64),
    /// This many letters and digits.
    RandomText(usize),
    Choose(Vec<String>),
    /// The next of the numbers from 1, which all users share.
    Sequence,
    Time(TimeFormat),
    /// The user's number, from 1.
    User,
    /// The number of the user's iteration, from 1.
    Iteration,
    /// The user's number among those of its own load, from 1.
    Member,
    /// `true` unless the user's last request step failed.
    LastOk,
    /// A literal argument.
    Text(String),
    Counter(Counter),
    /// How many values the variable of this index has.
    Count(usize),
    /// One of a variable's values, counted from 1.
    Item(usize, Box<Value>),
    Call(Function, Vec<Value>),
}

/// A sequence of numbers that may wrap around.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    /// An index into the script's counters.
    pub index: usize,
    pub per_user: bool,
    pub first: i64,
    /// After this comes `first` again.
    pub last: Option<i64>,
    pub step: i64,
}

/// A function of texts.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::VariantNames,
    strum::Display,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    Join,
    Sum,
    Remainder,
    Random,
    RandomText,
    OneOf,
    Pad,
    Upper,
    Lower,
    Replace,
    UrlEncode,
    UrlDecode,
    HtmlEncode,
    HtmlDecode,
    Base64,
    Base64Decode,
    Md5,
    Sha1,
    Sha256,
    Sha512,
    Date,
    Rooted,
    RegexEscape,
    IsDigits,
}

impl Function {
    /// How many arguments it takes, and an example of them.
    pub fn usage(self) -> (RangeInclusive<usize>, &'static str) {
        match self {
            Self::Join | Self::OneOf => (1..=usize::MAX, "name, \"text\""),
            Self::Sum => (1..=usize::MAX, "page, 1"),
            Self::Remainder => (2..=2, "user(), 2"),
            Self::Random => (2..=2, "1, 100"),
            Self::RandomText => (1..=2, "12, \"abc\""),
            Self::Pad => (2..=2, "number, 5"),
            Self::Replace => (3..=3, "name, \"old\", \"new\""),
            Self::UrlEncode => (1..=2, "name, \"windows-1251\""),
            Self::Date => (1..=2, "\"%Y-%m-%d\", time()"),
            _ => (1..=1, "name"),
        }
    }
}

impl Counter {
    /// The number that is given at this use, counted from 0.
    pub fn at(self, index: u64) -> i128 {
        let (first, step) = (i128::from(self.first), i128::from(self.step));
        let length =
            self.last.and_then(|last| (i128::from(last) - first).checked_div(step)).map(|steps| steps + 1);
        first
            + step
                * length
                    .filter(|length| *length > 0)
                    .map_or(index.into(), |length| i128::from(index) % length)
    }
}

impl Value {
    /// The tables that it reads.
    fn tables(&self) -> Vec<usize> {
        match self {
            Self::Cell { table, .. } => vec![*table],
            Self::Item(_, index) => index.tables(),
            Self::Call(_, arguments) => arguments.iter().flat_map(Self::tables).collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeFormat {
    Seconds,
    Milliseconds,
    Iso,
}

/// How a value is written so that it stays one value in its context.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Escape {
    None,
    /// In a URL's path or query, or in a form.
    Percent,
    /// Between the quotes of a JSON string.
    Json,
    Xml,
}

impl Escape {
    /// [`Escape::Percent`] for bytes that need not be UTF-8.
    pub fn percent_encoded(bytes: &[u8]) -> String {
        percent_encode(bytes, UNRESERVED).to_string()
    }

    pub fn write(self, value: &str, out: &mut Vec<u8>) {
        match self {
            Self::None => out.extend_from_slice(value.as_bytes()),
            Self::Percent => out.extend(percent_encode(value.as_bytes(), UNRESERVED).flat_map(str::bytes)),
            Self::Json => value.bytes().for_each(|byte| match byte {
                b'"' | b'\\' => out.extend([b'\\', byte]),
                b'\n' => out.extend(b"\\n"),
                ..0x20 => out.extend(format!("\\u{byte:04x}").bytes()),
                _ => out.push(byte),
            }),
            Self::Xml => value.bytes().for_each(|byte| match byte {
                b'&' => out.extend(b"&amp;"),
                b'<' => out.extend(b"&lt;"),
                b'>' => out.extend(b"&gt;"),
                b'"' => out.extend(b"&quot;"),
                b'\'' => out.extend(b"&#39;"),
                _ => out.push(byte),
            }),
        }
    }
}

impl Template {
    pub fn literal(text: &str) -> Self {
        let mut template = Self::default();
        template.push_text(text, Escape::None);
        template
    }

    pub fn push_text(&mut self, text: &str, escape: Escape) {
        let mut bytes = Vec::new();
        escape.write(text, &mut bytes);
        self.push(Part::Bytes(bytes), text);
    }

    pub fn push(&mut self, part: Part, written: &str) {
        self.written.push_str(written);
        match (self.parts.last_mut(), part) {
            (_, Part::Bytes(more)) if more.is_empty() => {}
            (Some(Part::Bytes(bytes)), Part::Bytes(more)) => bytes.extend(more),
            // Most have one part, and a large plan has very many.
            (None, part) => self.parts = vec![part],
            (_, part) => self.parts.push(part),
        }
    }

    pub fn append(&mut self, other: Self) {
        other.parts.into_iter().for_each(|part| self.push(part, ""));
        self.written.push_str(&other.written);
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The tables that its slots read.
    pub fn tables(&self) -> impl Iterator<Item = usize> {
        self.parts.iter().flat_map(|part| match part {
            Part::Slot(value, _) => value.tables(),
            Part::Bytes(_) => Vec::new(),
        })
    }

    /// All that comes before the first slot.
    pub fn beginning(&self) -> &[u8] {
        match self.parts.first() {
            Some(Part::Bytes(bytes)) => bytes,
            _ => &[],
        }
    }

    /// The whole of it, if it has no slot.
    pub fn fixed(&self) -> Option<&[u8]> {
        self.parts.iter().all(|part| matches!(part, Part::Bytes(_))).then(|| self.beginning())
    }

    /// Replaces the first `length` bytes of the [beginning](Self::beginning), and how the whole is shown.
    pub fn rebase(&mut self, length: usize, text: &str, written: String) {
        if let Some(Part::Bytes(bytes)) = self.parts.first_mut() {
            bytes.splice(..length, text.bytes());
        }
        self.written = written;
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_break_out_of_its_context() {
        let escaped = |escape: Escape| {
            let mut out = Vec::new();
            escape.write("a&b=\"c\" <é>/\\\n\u{1}", &mut out);
            String::from_utf8(out).unwrap()
        };
        assert_eq!(escaped(Escape::Percent), "a%26b%3D%22c%22%20%3C%C3%A9%3E%2F%5C%0A%01");
        assert_eq!(escaped(Escape::Json), r#"a&b=\"c\" <é>/\\\n\u0001"#);
        assert_eq!(escaped(Escape::Xml), "a&amp;b=&quot;c&quot; &lt;é&gt;/\\\n\u{1}");
    }
}
