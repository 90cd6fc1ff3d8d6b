//! Apache's notation: `%`, any conditions and modifiers, an argument in braces, and a letter.

use plimsoll_model::Invalid;

use super::directive::EXAMPLE;
use super::piece::{Piece, Shape};
use crate::access_log::entry::fields::Field;
use crate::access_log::entry::pattern::COMMON_TIME;

pub(super) fn pieces(format: &str) -> Result<Vec<Piece>, Invalid> {
    let (mut pieces, mut rest) = (Vec::new(), format);
    while let Some((literal, after)) = rest.split_once('%') {
        pieces.extend(literal.chars().map(Piece::Literal));
        let (argument, letter, after) = directive(after).ok_or_else(|| {
            let shown: String = after.chars().take_while(|c| !c.is_whitespace()).take(20).collect();
            Invalid::new(format!("%{shown} is not one of Apache's format directives"), EXAMPLE)
        })?;
        match letter {
            't' => pieces.extend(time(argument)?),
            _ => pieces.push(piece_for(
                argument,
                letter,
                rest[literal.len()..rest.len() - after.len()].contains('>'),
            )),
        }
        rest = after;
    }
    pieces.extend(rest.chars().map(Piece::Literal));
    Ok(pieces)
}

/// The argument and the letter of the directive that follows a `%`, and the rest of the format.
fn directive(text: &str) -> Option<(&str, char, &str)> {
    let is_modifier = |c: char| c.is_ascii_digit() || "!,<>".contains(c);
    let text = text.trim_start_matches(is_modifier);
    let (argument, text) =
        text.strip_prefix('{').map_or(Some(("", text)), |braced| braced.split_once('}'))?;
    let text = text.trim_start_matches(is_modifier);
    // Some have three characters, such as `%^FB` and `%{name}^ti`.
    if let Some(long) = text.strip_prefix('^') {
        long.get(..2).filter(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic()))?;
        return Some((argument, '^', &long[2..]));
    }
    let letter = text.chars().next().filter(|letter| letter.is_ascii_alphabetic() || *letter == '%')?;
    Some((argument, letter, &text[1..]))
}

/// `is_final` is for `%>s`, the status after any internal redirect.
fn piece_for(argument: &str, letter: char, is_final: bool) -> Piece {
    match letter {
        '%' => Piece::Literal('%'),
        's' => Piece::of((Field::Status, u8::from(!is_final))),
        'r' => Piece::of((Field::Request, 0)),
        'm' => Piece::of((Field::Method, 0)),
        'U' => Piece::of((Field::Target, 0)),
        'q' => Piece::of((Field::Query, 0)),
        'b' | 'B' => Piece::of((Field::Bytes, 0)),
        'O' => Piece::of((Field::Bytes, 1)),
        'a' | 'h' | 'v' | 'V' => Piece::Value(Shape::Regex(r"\S*?"), None),
        'i' if argument.eq_ignore_ascii_case("user-agent") => Piece::of((Field::Agent, 0)),
        'i' if argument.eq_ignore_ascii_case("x-forwarded-for") => Piece::Value(Shape::List, None),
        _ => Piece::Value(Shape::Text, None),
    }
}

fn time(argument: &str) -> Result<Vec<Piece>, Invalid> {
    // The time of the request's end is used only where there is no other.
    let (layout, rank) = match argument.split_once(':').unwrap_or((argument, "")) {
        ("begin", layout) => (layout, 0),
        ("end", layout) => (layout, 2),
        _ => (argument, 0),
    };
    Ok(match layout {
        "" => vec![Piece::Literal('['), Piece::time(COMMON_TIME, rank + 1), Piece::Literal(']')],
        "sec" => vec![Piece::time(r"\d+", rank + 1)],
        "msec" | "usec" => vec![Piece::time(r"\d+", rank)],
        "msec_frac" | "usec_frac" => vec![Piece::Value(Shape::Regex(r"\d+"), Some((Field::Fraction, rank)))],
        _ => strftime(layout)?,
    })
}

fn strftime(layout: &str) -> Result<Vec<Piece>, Invalid> {
    let (mut pieces, mut chars) = (Vec::new(), layout.chars());
    while let Some(c) = chars.next() {
        pieces.push(match (c == '%').then(|| chars.next()).flatten() {
            None | Some('%') => Piece::Literal(c),
            Some('Y') => Piece::TimePart('Y', r"\d{4}"),
            Some(part @ ('y' | 'm' | 'd' | 'H' | 'I' | 'M' | 'S')) => Piece::TimePart(part, r"\d\d"),
            Some(part @ ('e' | 'k' | 'l')) => Piece::TimePart(part, r" ?\d\d?"),
            Some(part @ ('b' | 'h' | 'B' | 'p')) => Piece::TimePart(part, "[A-Za-z]+"),
            Some('F') => Piece::TimePart('F', r"\d{4}-\d\d-\d\d"),
            Some('D') => Piece::TimePart('D', r"\d\d/\d\d/\d\d"),
            Some('T' | 'X') => Piece::TimePart('T', r"\d\d:\d\d:\d\d"),
            Some('R') => Piece::TimePart('R', r"\d\d:\d\d"),
            Some('z') => Piece::TimePart('z', r"[+-]\d{4}"),
            Some('s') => Piece::time(r"\d+", 1),
            // A weekday adds nothing, and the short name of a zone is ambiguous.
            Some('a' | 'A' | 'Z') => Piece::Value(Shape::Regex(r"[\w+-]+"), None),
            Some(other) => {
                let remedy = "write its parts, such as %Y-%m-%d %H:%M:%S";
                return Err(Invalid::new(
                    format!("%{other} cannot be read in the time %{{{layout}}}t"),
                    remedy,
                ));
            }
        });
    }
    Ok(pieces)
}
