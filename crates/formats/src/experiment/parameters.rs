//! Parameters: their names, and their use in targets and options.

use std::collections::BTreeMap;

use plimsoll_model::{Invalid, secrets};

use crate::suggest::nearest;
use crate::template::{Token, tokens, unclosed};

/// Names are lowercase so that, as environment variables, they cannot replace `PATH` or `IFS`.
pub(super) fn check(name: &str, value: &str) -> Result<(), Invalid> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(allowed) {
        let remedy = "use lowercase letters, digits and underscores, beginning with a letter";
        return Err(Invalid::new(format!("{name:?} cannot name a parameter"), remedy));
    }
    if value.contains('\0') {
        return Err(Invalid::new(format!("{name} contains a NUL character"), "remove it"));
    }
    Ok(())
}

/// The value, or the mask if its name suggests a credential. A connection string loses only its password.
pub(super) fn shown(name: &str, value: &str) -> String {
    if is_secret(name, value) || secrets::mask(value) == format!("${{{name}}}") {
        return secrets::MASK.to_owned();
    }
    secrets::mask_fields(&if value.contains("://") { secrets::mask_url(value) } else { value.to_owned() })
}

/// `auth: off` is a setting.
fn is_secret(name: &str, value: &str) -> bool {
    secrets::is_secret_name(name) && !["", "on", "off", "true", "false", "yes", "no", "none"].contains(&value)
}

/// A parameter may be filled into a URL, or come back from the server. Whatever its name, it is a secret if it looks
/// like one and is sent as a credential in one of the `headers`.
pub(super) fn register_if_secret(name: &str, value: &str, headers: &[&String]) {
    let template = format!("${{{name}}}");
    let is_credential =
        |(header, text): (&str, &str)| secrets::is_secret_name(header) && text.contains(&template);
    let is_sent = || headers.iter().filter_map(|header| header.split_once(':')).any(is_credential);
    if is_secret(name, value) || (secrets::looks_random(value) && is_sent()) {
        secrets::register(value, &template);
    } else if shown(name, value) == value && secrets::looks_random(value) {
        secrets::allow(value);
    } else {
        secrets::register_fields(value);
    }
}

/// A matrix's value in a variant's name. Values that are masked alike are distinguished by their positions in the list.
pub(super) fn label(name: &str, value: &str, all: &[String]) -> String {
    let label = shown(name, value);
    let has_twin = all.iter().any(|other| other != value && shown(name, other) == label);
    match all.iter().position(|other| other == value).filter(|_| has_twin) {
        Some(index) => format!("{name}={label} ({})", index + 1),
        None => format!("{name}={label}"),
    }
}

/// Replaces `${name}` and `${env.NAME}`. `$${` stands for a plain `${`. Values are not searched again.
pub(super) fn fill(
    text: &str,
    parameters: &BTreeMap<String, String>,
    environment: &dyn Fn(&str) -> Option<String>,
) -> Result<String, Invalid> {
    let mut filled = String::new();
    for (range, token) in tokens(text) {
        match token {
            Token::Text(plain) => filled += plain,
            Token::Escaped => filled += Token::ESCAPED,
            Token::Unclosed(_) => return Err(unclosed()),
            Token::Placeholder(name) => {
                let value = match name.strip_prefix("env.") {
                    Some(variable) => environment(variable).ok_or_else(|| {
                        Invalid::new(format!("the environment variable {variable:?} is not set"), "set it")
                    })?,
                    None => parameters.get(name).cloned().ok_or_else(|| unknown(name, parameters))?,
                };
                secrets::register_between(&filled, &value, &text[range.end..]);
                filled += &value;
            }
        }
    }
    Ok(filled)
}

fn unknown(name: &str, parameters: &BTreeMap<String, String>) -> Invalid {
    let known: Vec<&str> = parameters.keys().map(String::as_str).collect();
    let remedy =
        if known.is_empty() { "give it in matrix or parameters".to_owned() } else { nearest(name, &known) };
    Invalid::new(format!("{name:?} is not a parameter"), remedy)
}
