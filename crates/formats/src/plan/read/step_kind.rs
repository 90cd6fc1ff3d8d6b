//! Which key makes a step, and which other keys may go with it.

use plimsoll_model::Invalid;

use crate::plan::schema::Step;

const REQUESTS: [&str; 9] = ["get", "head", "post", "put", "patch", "delete", "options", "url", "page"];
const REQUEST_OPTIONS: [&str; 19] = [
    "name",
    "headers",
    "auth",
    "query",
    "form",
    "json",
    "multipart",
    "body",
    "file",
    "base64",
    "encoding",
    "follow",
    "follow_with_get",
    "cookies",
    "timeout",
    "expect",
    "extract",
    "remember",
    "require",
];

/// The keys that may be used with `key`, if it is one that makes a step.
fn allowed_with(key: &str) -> Option<Vec<&'static str>> {
    Some(match key {
        "url" => [&REQUEST_OPTIONS[..], &["method"]].concat(),
        "page" => [&REQUEST_OPTIONS[..], &["method", "assets"]].concat(),
        _ if REQUESTS.contains(&key) => REQUEST_OPTIONS.to_vec(),
        "think" | "set" | "shuffle" | "stop" => Vec::new(),
        "group" => vec!["steps", "require", "include_think"],
        "repeat" | "each" => vec!["steps", "as"],
        "one_of" => vec!["order"],
        "while" => vec!["steps", "most"],
        "if" | "next_row" => vec!["steps", "else"],
        "steps" => Vec::new(),
        _ => return None,
    })
}

/// The key that says what the step does.
pub(super) fn of(step: &Step) -> Result<&'static str, Invalid> {
    macro_rules! given {
        ($($field:ident)*) => { [$((stringify!($field).trim_end_matches('_'), step.$field.is_some())),*] };
    }
    let keys = given!(
        get head post put patch delete options url page think set group repeat each while_ if_ one_of shuffle next_row stop
        method name headers auth query form json multipart body file base64 assets follow timeout expect extract require
        encoding follow_with_get cookies include_think remember most as_ order steps else_
    );
    let mut keys = keys.into_iter().filter(|(_, given)| *given).map(|(key, _)| key);
    let (kind, allowed) = keys.next().and_then(|key| Some((key, allowed_with(key)?))).ok_or_else(|| {
        Invalid::new(
            "the step does nothing",
            "give it one of get, post, page, think, set, group, repeat, each, while, if and one_of",
        )
    })?;
    match keys.find(|key| !allowed.contains(key)) {
        None => Ok(kind),
        Some(other) if other != "steps" && allowed_with(other).is_some() => Err(Invalid::new(
            format!("{kind} and {other} are in one step"),
            "make two steps of them, each beginning with `- `",
        )),
        Some(other) => Err(Invalid::new(
            format!("{other} does not go with {kind}"),
            "move it to the step that it is for",
        )),
    }
}
