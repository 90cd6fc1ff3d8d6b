//! Puts placeholders back where a translation has written out a value from the environment.
//!
//! Importers keep `${env.NAME}` where they can. But JMeter evaluates its variables before the run, and a value that
//! went into one comes out as plain text.

use plimsoll_formats::plan::Document;
use plimsoll_formats::template::{Token, escape, tokens};
use plimsoll_model::secrets;

/// The keys whose texts are filled in once, with no escaping.
const CONSTANTS: [&str; 3] = ["variables", "initial", "base"];

/// `read` has each variable that the translation read, with its value.
pub(super) fn restore(plan: &mut Document, read: &[(String, String)]) {
    let mut read: Vec<_> = read.iter().filter(|(_, value)| value.len() >= secrets::MIN_LENGTH).collect();
    read.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    for (name, value) in read {
        let needs_no_escaping =
            value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
        let (plain, raw) = (format!("${{env.{name}}}"), format!("${{raw(env.{name})}}"));
        let (is_random, value) = (secrets::looks_random(value), escape(value));
        plan.edit_texts(|key, text| match CONSTANTS.contains(&key) {
            true => replaced(text, &value, &plain),
            false if is_random => replaced(text, &value, if needs_no_escaping { &plain } else { &raw }),
            // An ordinary word is more likely to be there by chance.
            false => text.to_owned(),
        });
    }
}

/// A placeholder cannot go inside another, nor directly after a `$`.
fn replaced(text: &str, value: &str, placeholder: &str) -> String {
    let (mut new, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(value) {
        let is_nested = || {
            tokens(text)
                .any(|(range, token)| !matches!(token, Token::Text(_)) && range.start < at && at < range.end)
        };
        if !text[..at].ends_with('$') && !is_nested() {
            new.extend([&text[copied..at], placeholder]);
            copied = at + value.len();
        }
    }
    new + &text[copied..]
}

#[cfg(test)]
mod tests {
    use plimsoll_formats::plan::schema::{Plan, Step};

    use super::*;

    #[test]
    fn a_value_becomes_its_placeholder_and_other_placeholders_are_left() {
        let plan = |constant: &str, url: &str| {
            let steps = vec![Step { get: Some(url.into()), ..Step::default() }.into()];
            Document::new(&Plan {
                variables: [("a".to_owned(), constant.into())].into(),
                steps,
                ..Plan::default()
            })
            .unwrap()
        };
        let mut written = plan("Bearer word k9/Zq81xP", "/${word}/word/k9/Zq81xP");
        restore(&mut written, &[("A".into(), "word".into()), ("B".into(), "k9/Zq81xP".into())]);
        let expected = plan("Bearer ${env.A} ${env.B}", "/${word}/word/${raw(env.B)}");
        assert_eq!(written.write(&[], "").text, expected.write(&[], "").text);
    }
}
