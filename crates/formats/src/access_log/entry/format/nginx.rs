//! nginx's notation: `$name` and `${name}`. Modules and `map` define more variables, so no name is an error.

use super::piece::{Piece, Shape};
use crate::access_log::entry::fields::{Field, role_of};
use crate::access_log::entry::pattern::{COMMON_TIME, ISO_TIME};

pub(super) fn pieces(mut rest: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (piece, after) = match variable(rest) {
            Some((name, after)) => (piece_for(&name.to_ascii_lowercase()), after),
            None => (Piece::Literal(first), &rest[first.len_utf8()..]),
        };
        pieces.push(piece);
        rest = after;
    }
    pieces
}

/// The name of the variable at the start of `text`, and what follows it.
fn variable(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('$')?;
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}');
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

fn piece_for(name: &str) -> Piece {
    match name {
        "msec" => Piece::time(r"\d+\.\d+", 0),
        "time_iso8601" => Piece::time(ISO_TIME, 1),
        "time_local" => Piece::time(COMMON_TIME, 1),
        "status" => Piece::of((Field::Status, 0)),
        "request" => Piece::of((Field::Request, 0)),
        "request_method" => Piece::of((Field::Method, 0)),
        "request_uri" => Piece::of((Field::Target, 0)),
        "uri" | "document_uri" => Piece::of((Field::Target, 1)),
        "args" | "query_string" => Piece::of((Field::Query, 0)),
        "is_args" => Piece::Value(Shape::Regex(r"\??"), Some((Field::Query, 1))),
        "body_bytes_sent" => Piece::of((Field::Bytes, 0)),
        "bytes_sent" => Piece::of((Field::Bytes, 1)),
        "http_user_agent" => Piece::of((Field::Agent, 0)),
        "remote_addr" | "host" | "scheme" => Piece::Value(Shape::Regex(r"\S*?"), None),
        _ if name.starts_with("upstream_") || name.ends_with("x_forwarded_for") => {
            Piece::Value(Shape::List, None)
        }
        // One of nginx's own variables wins over any other.
        _ => match role_of(name).filter(|_| !name.starts_with("http_")) {
            Some((field @ (Field::Time | Field::Target), _)) => Piece::of((field, 2)),
            _ => Piece::Value(Shape::Text, None),
        },
    }
}
