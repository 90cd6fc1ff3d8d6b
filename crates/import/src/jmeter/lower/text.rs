//! A text of JMeter's once its references are understood, ready to be written as a template.

use crate::draft::literal;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Text(pub Vec<Piece>);

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Piece {
    Plain(String),
    Slot(Slot),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Slot {
    /// What stands between a template's braces.
    pub words: String,
    /// Its value, if that never changes.
    pub known: Option<String>,
    /// No escaping could change its value, so it needs no `raw`.
    pub is_safe: bool,
}

impl Text {
    pub fn plain(text: impl Into<String>) -> Self {
        Self(Vec::from_iter(Some(text.into()).filter(|text| !text.is_empty()).map(Piece::Plain)))
    }

    pub fn slot(words: impl Into<String>, is_safe: bool) -> Self {
        Self(vec![Piece::Slot(Slot { words: words.into(), known: None, is_safe })])
    }

    pub fn constant(name: &str, value: &str) -> Self {
        let is_safe = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
        Self(vec![Piece::Slot(Slot { words: name.to_owned(), known: Some(value.to_owned()), is_safe })])
    }

    pub fn call(function: &str, arguments: &[Self], is_safe: bool) -> Self {
        Self::slot(
            format!("{function}({})", arguments.iter().map(Self::argument).collect::<Vec<_>>().join(", ")),
            is_safe,
        )
    }

    #[must_use]
    pub fn then(mut self, more: Self) -> Self {
        for piece in more.0 {
            match (self.0.last_mut(), piece) {
                (Some(Piece::Plain(text)), Piece::Plain(next)) => text.push_str(&next),
                (_, piece) => self.0.push(piece),
            }
        }
        self
    }

    /// The same with each plain part changed.
    #[must_use]
    pub fn map(self, change: impl Fn(&str) -> String) -> Self {
        let of_piece =
            |piece| if let Piece::Plain(text) = piece { Piece::Plain(change(&text)) } else { piece };
        Self(self.0.into_iter().map(of_piece).collect())
    }

    /// As much of its start as is known.
    pub fn beginning(&self) -> String {
        self.0.iter().map_while(Piece::known).collect()
    }

    pub fn known(&self) -> Option<String> {
        self.0.iter().map(Piece::known).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.known().is_some_and(|text| text.is_empty())
    }

    pub fn is_safe(&self) -> bool {
        self.0.iter().all(|piece| match piece {
            Piece::Plain(text) => {
                text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
            }
            Piece::Slot(slot) => slot.is_safe,
        })
    }

    /// Whether it is sure to be one.
    pub fn is_whole_number(&self) -> bool {
        const NUMBERS: [&str; 8] =
            ["random(", "counter(", "user_counter(", "sum(", "remainder(", "count(", "member(", "iteration("];
        match &self.0[..] {
            [Piece::Slot(Slot { words, known: None, .. })] => {
                NUMBERS.iter().any(|call| words.starts_with(call))
            }
            _ => self.known().is_some_and(|known| known.parse::<u32>().is_ok()),
        }
    }

    /// As a regular expression that matches only itself.
    #[must_use]
    pub fn regex_escaped(self) -> Self {
        let escape = |piece| match piece {
            Piece::Plain(text) => Piece::Plain(regex::escape(&text)),
            Piece::Slot(slot) if slot.known.as_ref().is_some_and(|known| regex::escape(known) == *known) => {
                Piece::Slot(slot)
            }
            Piece::Slot(slot) => Piece::Slot(Slot {
                words: format!("regex_escape({})", slot.words),
                known: None,
                is_safe: false,
            }),
        };
        Self(self.0.into_iter().map(escape).collect())
    }

    /// As the argument of a function.
    pub fn argument(&self) -> String {
        let of_piece = |piece: &Piece| match piece {
            Piece::Plain(digits) if digits.parse::<i64>().is_ok() => digits.clone(),
            Piece::Plain(text) => serde_json::Value::from(&text[..]).to_string(),
            Piece::Slot(slot) => slot.words.clone(),
        };
        match &self.0[..] {
            [] => "\"\"".to_owned(),
            [one] => of_piece(one),
            several => format!("join({})", several.iter().map(of_piece).collect::<Vec<_>>().join(", ")),
        }
    }

    /// As a template whose values are escaped for where they land.
    pub fn template(&self) -> String {
        self.write(false)
    }

    /// As one whose values go in as they are, which is how JMeter puts them.
    pub fn raw(&self) -> String {
        self.write(true)
    }

    fn write(&self, raw: bool) -> String {
        let mut written = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Plain(text) => written += &literal(text),
                Piece::Slot(Slot { words, is_safe, .. }) => {
                    // A $ before a slot would make the slot plain text.
                    let dollars = written.split_off(written.trim_end_matches('$').len());
                    written.extend((!dollars.is_empty()).then(|| format!("${{raw(join(\"{dollars}\"))}}")));
                    written +=
                        &if raw && !is_safe { format!("${{raw({words})}}") } else { format!("${{{words}}}") };
                }
            }
        }
        written
    }
}

impl Piece {
    fn known(&self) -> Option<&str> {
        match self {
            Self::Plain(text) => Some(text),
            Self::Slot(slot) => slot.known.as_deref(),
        }
    }
}
