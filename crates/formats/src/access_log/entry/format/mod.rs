//! A format that the user gives, in nginx's or Apache's own notation.

mod apache;
mod directive;
mod nginx;
mod piece;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use plimsoll_model::Invalid;
use plimsoll_model::result::LogFormat;

use super::fields::Field;
use super::line::Entry;
use super::pattern::Pattern;
use super::time::Time;
use super::w3c::Columns;
use directive::{EXAMPLE, Notation};
use piece::{Piece, Shape};

/// The value of `--log-format`.
#[derive(Debug, Clone)]
pub struct Format(Layout);

#[derive(Debug, Clone)]
enum Layout {
    Columns(Columns),
    /// With the `strftime` layout of the time's parts, if it has any.
    Pattern(Pattern, String),
}

impl FromStr for Format {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let no_status = || Invalid::new("the format has no status ($status, %>s or sc-status)", EXAMPLE);
        if let Some(columns) = Columns::from_header(text.trim()) {
            return columns.have_status().then_some(Self(Layout::Columns(columns))).ok_or_else(no_status);
        }
        let (string, notation) = directive::format_string(text)?;
        let string = string.trim();
        if string.contains(['\n', '\r']) {
            let remedy = "paste the whole directive with its quotes, or join the lines";
            return Err(Invalid::new("the format has a line break, and a request must be one line", remedy));
        }
        let pieces = match notation {
            Notation::Nginx { .. } => nginx::pieces(string),
            Notation::Apache => apache::pieces(string)?,
        };
        if pieces.iter().all(|piece| matches!(piece, Piece::Literal(_))) {
            return Err(Invalid::new("the format has no variable, such as $status or %>s", EXAMPLE));
        }
        if !pieces.iter().any(|piece| piece.field() == Some(Field::Status)) {
            return Err(no_status());
        }
        compile(pieces, notation != Notation::Nginx { escapes: false })
    }
}

impl Format {
    pub(super) fn parse<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        let (fields, layout) = match &self.0 {
            Layout::Columns(columns) => return columns.parse(line),
            Layout::Pattern(pattern, layout) => (pattern.fields(line)?, layout),
        };
        let from_parts = fields.get(Field::TimePart).and_then(|parts| Time::with_layout(layout, parts));
        let fraction = fields.get(Field::Fraction).and_then(|digits| format!("0.{digits}").parse().ok());
        let entry = fields.entry(LogFormat::Custom)?;
        let time = entry.time.or(from_parts).map(|time| Time {
            seconds: fraction.map_or(time.seconds, |fraction: f64| time.seconds.floor() + fraction),
            ..time
        });
        Some(Entry { time, ..entry })
    }
}

/// `escapes` says whether the server puts a backslash before a quote that a client sent.
fn compile(mut pieces: Vec<Piece>, escapes: bool) -> Result<Format, Invalid> {
    // Nothing separates the two in `$uri$is_args$args` and `%U%q`, so they are read as one.
    pieces.dedup_by(|next, path| path.field() == Some(Field::Target) && next.field() == Some(Field::Query));
    let text = if escapes { r"(?:\\.|[^\\])*?" } else { ".*?" };
    let (mut regex, mut roles, mut layout) = ("^".to_owned(), Vec::new(), Vec::new());
    // Values at the start that are empty are trimmed away, with the space after each.
    let can_be_empty = |pair: &&[Piece]| {
        matches!(pair, [Piece::Value(Shape::Text | Shape::List, None), Piece::Literal(' ' | '\t')])
    };
    let may_be_trimmed = pieces.chunks(2).take_while(can_be_empty).count();
    for (at, piece) in pieces.iter().enumerate() {
        let follows_value = at > 0 && matches!(pieces[at - 1], Piece::Value(..));
        let (pattern, role) = match *piece {
            // Lines are trimmed, so the space before an empty last value is gone.
            Piece::Literal(space @ (' ' | '\t')) => (format!("{space}|$"), None),
            Piece::Literal(other) => (regex::escape(&other.to_string()), None),
            Piece::TimePart(conversion, pattern) => {
                layout.push(format!("%{conversion}"));
                (pattern.to_owned(), Some((Field::TimePart, 0)))
            }
            Piece::Value(Shape::Regex(pattern), role) => (pattern.to_owned(), role),
            Piece::Value(Shape::List, role) if pieces.get(at + 1) == Some(&Piece::Literal(' ')) => {
                (format!("[^ ,]*(?:(?:, | : )[^ ,]*)*|{text}"), role)
            }
            // Without quotes around it, only its shape shows where it ends.
            Piece::Value(_, role @ Some((Field::Request, _))) => {
                (format!(r"[A-Za-z-]+ {text} HTTP/[\d.]+|{text}"), role)
            }
            // As in `$host$request_uri`.
            Piece::Value(_, role @ Some((Field::Target, _))) if follows_value => {
                (format!("/{text}|-?"), role)
            }
            Piece::Value(_, role) => (text.to_owned(), role),
        };
        let (before, after) = match at % 2 {
            _ if at >= 2 * may_be_trimmed => ("", ""),
            0 => ("(?:", ""),
            _ => ("", ")?"),
        };
        regex.extend([before, if role.is_some() { "(" } else { "(?:" }, &pattern, ")", after]);
        roles.extend(role);
    }
    let pattern = Pattern::new(&(regex + "$"), roles)
        .map_err(|_| Invalid::new("the format is too long", "give the format of one log"))?;
    Ok(Format(Layout::Pattern(pattern, layout.join(" "))))
}
