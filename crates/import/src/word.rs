//! Text from a command or a list, with marks for what a plain string cannot hold.
//!
//! A variable stays a name, so that its value, which may be a secret, never enters the plan. A byte that is not UTF-8
//! is a character of the last private-use plane.

use plimsoll_formats::template::escape;

use crate::builder;
use crate::sources::Sources;

/// Comes before and after a variable's name. No text contains it.
const MARK: char = '\0';
const FIRST_BYTE: u32 = 0x10_ff00;

/// One that the plan is given, as by `--var`.
pub(crate) fn variable(name: &str) -> String {
    format!("{MARK}{name}{MARK}")
}

pub(crate) fn environment_variable(name: &str) -> String {
    variable(&format!("env.{name}"))
}

pub(crate) fn has_variables(word: &str) -> bool {
    word.contains(MARK)
}

pub(crate) fn begins_with_variable(word: &str) -> bool {
    word.starts_with(MARK)
}

fn convert(word: &str, text: impl Fn(&str) -> String, variable: impl Fn(&str) -> String) -> String {
    let part = |(index, part): (usize, &str)| if index % 2 == 0 { text(part) } else { variable(part) };
    word.split(MARK).enumerate().map(part).collect()
}

/// A template for a context where nothing is escaped, such as a header.
pub(crate) fn template(word: &str) -> String {
    convert(word, escape, |name| format!("${{{name}}}"))
}

/// A template whose values are sent as they are, in any context. `raw` is left out where it would change nothing.
pub(crate) fn unescaped_template(word: &str, sources: Sources) -> String {
    let placeholder = |name: &str| {
        let value = resolved(&variable(name), sources);
        let is_plain =
            !value.is_empty() && value.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c));
        if is_plain { format!("${{{name}}}") } else { format!("${{raw({name})}}") }
    };
    convert(word, escape, placeholder)
}

/// The word encoded for a form. So are its variables, when they are filled in.
pub(crate) fn form_encoded(word: &str) -> String {
    convert(
        word,
        |text| builder::form_encoded(to_bytes(text)),
        |name| variable(&format!("url_encode({name})")),
    )
}

/// The word with its variables' values, to decide by or to find a file by. It must not be written out.
pub(crate) fn resolved(word: &str, sources: Sources) -> String {
    let value = |name: &str| match name.strip_prefix("env.") {
        Some(name) => (sources.environment)(name),
        None => sources.variables.iter().rfind(|(known, _)| known == name).map(|(_, value)| value.clone()),
    };
    convert(word, str::to_owned, |name| value(name).unwrap_or_default())
}

/// The same, where only the environment has variables.
pub(crate) fn resolved_from(word: &str, environment: &dyn Fn(&str) -> Option<String>) -> String {
    convert(word, str::to_owned, |name| name.strip_prefix("env.").and_then(environment).unwrap_or_default())
}

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    let byte = |byte: u8| char::from_u32(FIRST_BYTE + u32::from(byte));
    let mut word = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        word.extend(chunk.valid().chars().filter_map(|c| if c == MARK { byte(0) } else { Some(c) }));
        word.extend(chunk.invalid().iter().copied().filter_map(byte));
    }
    word
}

fn as_byte(c: char) -> Option<u8> {
    u32::from(c).checked_sub(FIRST_BYTE).map(|byte| byte as u8)
}

pub(crate) fn is_text(word: &str) -> bool {
    word.chars().all(|c| as_byte(c).is_none())
}

pub(crate) fn to_bytes(word: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(word.len());
    for c in word.chars() {
        match as_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

/// Writes each byte that is not text as `%XX`.
pub(crate) fn with_bytes_escaped(word: &str) -> String {
    word.chars().map(|c| as_byte(c).map_or(c.to_string(), |byte| format!("%{byte:02X}"))).collect()
}
