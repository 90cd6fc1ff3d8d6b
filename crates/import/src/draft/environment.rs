//! Puts templates back where a translation has written out a value from the environment.
//!
//! Readers keep `${env.NAME}` where they can. But JMeter works out its variables before the run, and a value that
//! went into one comes out as plain text.

use plimsoll_model::secrets;

use super::{Map, Node, literal};

/// The keys whose texts are filled in once, with no escaping.
const CONSTANTS: [&str; 3] = ["variables", "initial", "base"];

/// `read` has each variable that the translation read, with its value.
pub(super) fn restore(plan: &mut Map, read: &[(String, String)]) {
    let mut read: Vec<_> = read.iter().filter(|(_, value)| value.len() >= secrets::SHORTEST).collect();
    read.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    for (name, value) in read {
        let is_safe = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
        let (plain, raw) = (format!("${{env.{name}}}"), format!("${{raw(env.{name})}}"));
        for (key, node) in &mut plan.entries {
            // Elsewhere an ordinary word is more likely to be there by chance.
            if CONSTANTS.contains(&&key[..]) {
                replace_in(node, &literal(value), &plain);
            } else if secrets::looks_random(value) {
                replace_in(node, &literal(value), if is_safe { &plain } else { &raw });
            }
        }
    }
}

fn replace_in(node: &mut Node, value: &str, template: &str) {
    match node {
        Node::Text(text) | Node::Comment(text) => *text = replaced(text, value, template),
        Node::List(items) => items.iter_mut().for_each(|item| replace_in(item, value, template)),
        Node::Map(map) => map.entries.iter_mut().for_each(|(_, node)| replace_in(node, value, template)),
        Node::Bare(_) => {}
    }
}

/// A template cannot stand inside another, nor straight after a `$`.
fn replaced(text: &str, value: &str, template: &str) -> String {
    let (mut new, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(value) {
        let before = &text[..at];
        if !before.ends_with('$') && before.rfind("${").is_none_or(|open| before[open..].contains('}')) {
            new.extend([&text[copied..at], template]);
            copied = at + value.len();
        }
    }
    new + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_becomes_its_template_and_other_templates_are_left() {
        let plan = |constant: &str, step: &str| {
            Map::default().with("variables", Map::default().with("a", constant)).with("steps", vec![step])
        };
        let mut written = plan("Bearer word k9/Zq81xP", "/${word}/word/k9/Zq81xP");
        restore(&mut written, &[("A".into(), "word".into()), ("B".into(), "k9/Zq81xP".into())]);
        assert_eq!(written, plan("Bearer ${env.A} ${env.B}", "/${word}/word/${raw(env.B)}"));
    }
}
