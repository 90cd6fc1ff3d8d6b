//! Reads templates, and decides how each slot is escaped from the text around it.

use plimsoll_model::plan::template::{Escape, Part, Template};
use plimsoll_model::{Invalid, secrets};

use super::functions::unquoted;
use super::names::{Meaning, Names};

/// What kind of text a template makes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Landing {
    /// Its own words are as they should be sent, and slots are escaped so.
    Written(Escape),
    /// It is one value, all of which is escaped so.
    Value(Escape),
    Url,
    /// A whole JSON document.
    Json,
}

pub(super) const PLAIN: Landing = Landing::Written(Escape::None);

/// Whether the text would be read as anything but itself.
pub fn has_slots(text: &str) -> bool {
    text.contains("${")
}

/// Follows the text so far, to know where the next slot lands.
#[derive(Default)]
struct Position {
    url: String,
    in_string: bool,
    after_backslash: bool,
}

impl Position {
    fn pass(&mut self, landing: Landing, text: &str) {
        match landing {
            Landing::Url => self.url.push_str(text),
            Landing::Json => text.chars().for_each(|c| {
                self.in_string ^= c == '"' && !self.after_backslash;
                self.after_backslash = c == '\\' && !self.after_backslash;
            }),
            _ => {}
        }
    }

    fn escape(&self, landing: Landing, rest: &str) -> Escape {
        const ENDS: [char; 3] = ['/', '?', '#'];
        match landing {
            Landing::Written(escape) | Landing::Value(escape) => escape,
            Landing::Json if self.in_string => Escape::Json,
            Landing::Json => Escape::None,
            // At the start a value is itself a URL or a path, and before the path it is a host, unless it is a password.
            Landing::Url if self.url.is_empty() => Escape::None,
            Landing::Url => match self
                .url
                .split_once("://")
                .filter(|(scheme, host)| !scheme.contains(ENDS) && !host.contains(ENDS))
            {
                Some(_) if !rest.split(ENDS).next().unwrap_or_default().contains('@') => Escape::None,
                _ => Escape::Percent,
            },
        }
    }
}

impl Names<'_> {
    pub fn template(&self, whole: &str, landing: Landing) -> Result<Template, Invalid> {
        let mut text = whole;
        let (mut template, mut position) = (Template::default(), Position::default());
        let own = if let Landing::Value(escape) = landing { escape } else { Escape::None };
        while let Some((before, after)) = text.split_once("${") {
            template.push_text(before.strip_suffix('$').unwrap_or(before), own);
            position.pass(landing, before);
            text = after;
            if before.ends_with('$') {
                template.push_text("${", own);
                continue;
            }
            let unclosed = || Invalid::new("a ${ has no } after it", "close it, or write a plain ${ as $${");
            let end = length_of_slot(after).ok_or_else(unclosed)?;
            let (inner, rest) = (&after[..end], &after[end + 1..]);
            let raw = inner.trim().strip_prefix("raw(").and_then(|inner| inner.strip_suffix(')'));
            let escape = if raw.is_some() { Escape::None } else { position.escape(landing, rest) };
            let part = match self.resolve(raw.unwrap_or(inner).trim())? {
                Meaning::Known(value) => {
                    // A setting such as a rate is a figure, and must not be searched for.
                    if landing != PLAIN || whole.contains("://") {
                        secrets::keep_between(before, &value, rest);
                    }
                    let mut bytes = Vec::new();
                    escape.write(&value, &mut bytes);
                    position.pass(landing, &String::from_utf8_lossy(&bytes));
                    Part::Bytes(bytes)
                }
                Meaning::Later(value) => {
                    position.pass(landing, "x");
                    Part::Slot(value, escape)
                }
            };
            template.push(part, &format!("${{{inner}}}"));
            text = rest;
        }
        template.push_text(text, own);
        Ok(template)
    }
}

/// How much of what follows a `${` comes before its `}`.
pub(super) fn length_of_slot(after: &str) -> Option<usize> {
    let outside_quotes = || unquoted(after).find(|(_, c)| *c == '}').map(|(at, _)| at);
    // The words of `choose` are no arguments, and a quote among them is only a character.
    (!after.split('}').next()?.contains("choose(")).then(outside_quotes).flatten().or_else(|| after.find('}'))
}

/// Whether the text is one slot and nothing else.
pub(super) fn is_one_slot(text: &str) -> bool {
    text.strip_prefix("${")
        .is_some_and(|after| length_of_slot(after).is_some_and(|end| end + 1 == after.len()))
}
