//! The conditions of `if` and `while`. Operators are found in the written text, so that no value can change what is
//! compared.

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::Condition;
use plimsoll_model::requirement::Relation;

use super::symbols::Symbols;
use super::template::{PLAIN, compile};
use crate::template::{Token, has_placeholders, sole_placeholder, tokens};

const EXAMPLES: &str = "write it like '${count} > 3', '${state} == done', '${title} contains Sale' or '30%'";
const OPERATORS: [&str; 8] = ["==", "!=", "<=", ">=", "<", ">", " contains ", " lacks "];

pub(super) fn read(symbols: &Symbols, text: &str) -> Result<Condition, Invalid> {
    let text = text.trim();
    if let Some(chance) = chance(symbols, text) {
        return chance;
    }
    if !has_placeholders(text) {
        let cause = format!("{text:?} has no variable, so its result would never change");
        return Err(Invalid::new(cause, EXAMPLES));
    }
    if find_operator(text, &[" && ", " || "]).is_some() {
        let remedy = "join comparisons with `and` or `or`, each beginning with a ${template}";
        return Err(Invalid::new("a condition has no && or ||", remedy));
    }
    let all = |text| joined(text, " and ", Condition::All, |text| comparison(symbols, text));
    joined(text, " or ", Condition::Any, all)
}

/// `30%`, `exactly 30%` or `exactly 30% per user`.
fn chance(symbols: &Symbols, text: &str) -> Option<Result<Condition, Invalid>> {
    let exact = text.strip_prefix("exactly ");
    let per_user = exact.and_then(|amount| amount.strip_suffix(" per user"));
    let percent: f64 = per_user.or(exact).unwrap_or(text).strip_suffix('%')?.trim().parse().ok()?;
    Some(match percent / 100.0 {
        share if !(0.0..=1.0).contains(&share) => Err(Invalid::new("a chance is 0% to 100%", EXAMPLES)),
        share if exact.is_some() => {
            Ok(Condition::Share { share, counter: symbols.counter(None), per_user: per_user.is_some() })
        }
        share => Ok(Condition::Chance(share)),
    })
}

fn comparison(symbols: &Symbols, text: &str) -> Result<Condition, Invalid> {
    let operand = |text: &str| {
        let text = text.trim();
        let quoted = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
        compile(symbols, quoted.unwrap_or(text), PLAIN)
    };
    let Some((at, operator)) = find_operator(text, &OPERATORS) else {
        return match sole_placeholder(text.trim()) {
            Some(_) => operand(text).map(Condition::Truthy),
            None => Err(Invalid::new(format!("{text:?} is not a condition"), EXAMPLES)),
        };
    };
    let (left, right) = (operand(&text[..at])?, operand(&text[at + operator.len()..])?);
    Ok(match operator {
        " contains " => Condition::Contains(left, right),
        " lacks " => Condition::Not(Box::new(Condition::Contains(left, right))),
        "!=" => Condition::Not(Box::new(Condition::Compare(left, Relation::Equal, right))),
        "==" => Condition::Compare(left, Relation::Equal, right),
        "<=" => Condition::Compare(left, Relation::AtMost, right),
        ">=" => Condition::Compare(left, Relation::AtLeast, right),
        "<" => Condition::Compare(left, Relation::Below, right),
        _ => Condition::Compare(left, Relation::Above, right),
    })
}

/// Reads the parts that `word` joins. It joins only where a placeholder follows it, and is text elsewhere.
fn joined<'t>(
    text: &'t str,
    word: &str,
    join: fn(Vec<Condition>) -> Condition,
    read: impl Fn(&'t str) -> Result<Condition, Invalid>,
) -> Result<Condition, Invalid> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (range, _) in tokens(text).filter(|(_, token)| matches!(token, Token::Placeholder(_))) {
        if let Some(part) = text[start..range.start].strip_suffix(word) {
            parts.push(read(part)?);
            start = range.start;
        }
    }
    let last = read(&text[start..])?;
    Ok(if parts.is_empty() { last } else { join([parts, vec![last]].concat()) })
}

/// The first of the operators that is outside every placeholder, with its offset.
fn find_operator(text: &str, operators: &[&'static str]) -> Option<(usize, &'static str)> {
    tokens(text).filter(|(_, token)| matches!(token, Token::Text(_))).find_map(|(range, _)| {
        text[range.clone()].char_indices().find_map(|(offset, _)| {
            let at = range.start + offset;
            operators
                .iter()
                .find(|operator| text[at..].starts_with(**operator))
                .map(|operator| (at, *operator))
        })
    })
}
