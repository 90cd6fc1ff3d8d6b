//! Compiles a template, and decides from the text around each placeholder how its value is escaped.

use plimsoll_model::plan::template::{Escape, Part, Template};
use plimsoll_model::{Invalid, secrets};

use super::expression::{Resolved, resolve};
use super::symbols::Symbols;
use crate::template::{Token, tokens, unclosed};

/// What kind of text a template makes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Escaping {
    /// Its own text is sent as written, and only the placeholders' values are escaped.
    Placeholders(Escape),
    /// It is one value, all of which is escaped.
    Whole(Escape),
    Url,
    /// A whole JSON document.
    Json,
}

pub(super) const PLAIN: Escaping = Escaping::Placeholders(Escape::None);

pub(super) fn compile(symbols: &Symbols, text: &str, escaping: Escaping) -> Result<Template, Invalid> {
    let (mut template, mut cursor) = (Template::default(), Cursor::new(escaping));
    let text_escape = if let Escaping::Whole(escape) = escaping { escape } else { Escape::None };
    let mut before = "";
    for (range, token) in tokens(text) {
        let expression = match token {
            Token::Placeholder(expression) => expression,
            Token::Unclosed(_) => return Err(unclosed()),
            Token::Text(_) | Token::Escaped => {
                before = if let Token::Text(plain) = token { plain } else { Token::ESCAPED };
                template.push_text(before, text_escape);
                cursor.advance(before);
                continue;
            }
        };
        let (before, after) = (std::mem::take(&mut before), &text[range.end..]);
        let raw = raw_argument(expression);
        let escape = if raw.is_some() { Escape::None } else { cursor.escape(after) };
        let part = match resolve(symbols, raw.unwrap_or(expression).trim())? {
            Resolved::Constant(value) => {
                // A setting such as a rate is a number, which must not be masked wherever it appears.
                if escaping != PLAIN || text.contains("://") {
                    secrets::register_between(before, &value, after);
                }
                let mut bytes = Vec::new();
                escape.write(&value, &mut bytes);
                cursor.advance(&String::from_utf8_lossy(&bytes));
                Part::Bytes(bytes)
            }
            Resolved::Runtime(value) => {
                cursor.advance("x");
                Part::Slot(value, escape)
            }
        };
        template.push(part, &text[range]);
    }
    Ok(template)
}

/// The `x` of `raw(x)`, whose value is not escaped.
pub(super) fn raw_argument(expression: &str) -> Option<&str> {
    expression.trim().strip_prefix("raw(")?.strip_suffix(')')
}

/// A template of one part, which is shown as `written`.
pub(super) fn of_part(part: Part, written: &str) -> Template {
    let mut template = Template::default();
    template.push(part, written);
    template
}

/// Follows the text so far, to know what part of a URL or of JSON the next placeholder is in.
struct Cursor {
    escaping: Escaping,
    url: String,
    in_string: bool,
    after_backslash: bool,
}

impl Cursor {
    fn new(escaping: Escaping) -> Self {
        Self { escaping, url: String::new(), in_string: false, after_backslash: false }
    }

    fn advance(&mut self, text: &str) {
        match self.escaping {
            Escaping::Url => self.url.push_str(text),
            Escaping::Json => text.chars().for_each(|c| {
                self.in_string ^= c == '"' && !self.after_backslash;
                self.after_backslash = c == '\\' && !self.after_backslash;
            }),
            _ => {}
        }
    }

    /// For a value that is followed by `rest`.
    fn escape(&self, rest: &str) -> Escape {
        const ENDS: [char; 3] = ['/', '?', '#'];
        let in_authority = || {
            self.url
                .split_once("://")
                .is_some_and(|(scheme, host)| !scheme.contains(ENDS) && !host.contains(ENDS))
        };
        let in_password = || rest.split(ENDS).next().unwrap_or_default().contains('@');
        match self.escaping {
            Escaping::Placeholders(escape) | Escaping::Whole(escape) => escape,
            Escaping::Json if self.in_string => Escape::Json,
            Escaping::Json => Escape::None,
            // At the start a value is itself a URL or a path. Before the path it is a host.
            Escaping::Url if self.url.is_empty() || (in_authority() && !in_password()) => Escape::None,
            Escaping::Url => Escape::Percent,
        }
    }
}
