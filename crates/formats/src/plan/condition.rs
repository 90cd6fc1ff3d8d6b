//! Reads conditions. Signs are looked for in the written text, so that no value can change what is compared.

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::Condition;
use plimsoll_model::requirement::Relation;

use super::names::Names;
use super::template::{PLAIN, has_slots, is_one_slot, length_of_slot};

const EXAMPLES: &str = "write it like '${count} > 3', '${state} == done', '${title} contains Sale' or '30%'";
const SIGNS: [&str; 8] = ["==", "!=", "<=", ">=", "<", ">", " contains ", " lacks "];

impl Names<'_> {
    pub fn condition(&self, text: &str) -> Result<Condition, Invalid> {
        let text = text.trim();
        let (exactly, amount) = text.strip_prefix("exactly ").map_or((false, text), |rest| (true, rest));
        let own = amount.strip_suffix(" per user").filter(|_| exactly);
        let (per_user, amount) = (own.is_some(), own.unwrap_or(amount));
        if let Some(percent) = amount.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok()) {
            return match percent / 100.0 {
                share if !(0.0..=1.0).contains(&share) => {
                    Err(Invalid::new("a chance is 0% to 100%", EXAMPLES))
                }
                share if exactly => Ok(Condition::Share { share, counter: self.counter(None), per_user }),
                share => Ok(Condition::Chance(share)),
            };
        }
        if !has_slots(text) {
            let cause = format!("{text:?} has no variable, so it would always come out the same");
            return Err(Invalid::new(cause, EXAMPLES));
        }
        if first_of(&[" && ", " || "], text).is_some() {
            let remedy = "join comparisons with `and` or `or`, each beginning with a ${template}";
            return Err(Invalid::new("a condition has no && or ||", remedy));
        }
        let all = |text| joined(text, " and ${", Condition::All, |text| self.comparison(text));
        joined(text, " or ${", Condition::Any, all)
    }

    fn comparison(&self, text: &str) -> Result<Condition, Invalid> {
        let side = |text: &str| {
            let text = text.trim();
            let quoted = ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote));
            self.template(quoted.unwrap_or(text), PLAIN)
        };
        let Some((at, sign)) = first_of(&SIGNS, text) else {
            let unreadable = || Invalid::new(format!("{text:?} is not a condition"), EXAMPLES);
            return if is_one_slot(text.trim()) {
                side(text).map(Condition::Truthy)
            } else {
                Err(unreadable())
            };
        };
        let (left, right) = (side(&text[..at])?, side(&text[at + sign.len()..])?);
        Ok(match sign {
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
}

/// Reads the parts between the occurrences of `word`, whose closing `${` belongs to the part after it.
fn joined<'t>(
    mut text: &'t str,
    word: &'static str,
    join: fn(Vec<Condition>) -> Condition,
    read: impl Fn(&'t str) -> Result<Condition, Invalid>,
) -> Result<Condition, Invalid> {
    let mut parts = Vec::new();
    while let Some((at, _)) = first_of(&[word], text) {
        parts.push(read(&text[..at])?);
        text = &text[at + word.len() - 2..];
    }
    let last = read(text)?;
    Ok(if parts.is_empty() { last } else { join([parts, vec![last]].concat()) })
}

/// The first of these that stands outside every slot, and where.
fn first_of(words: &[&'static str], text: &str) -> Option<(usize, &'static str)> {
    let mut slot_ends = 0;
    text.char_indices().find_map(|(at, _)| {
        if at >= slot_ends
            && let Some(after) = text[at..].strip_prefix("${")
        {
            slot_ends = length_of_slot(after).map_or(text.len(), |length| at + length + 3);
        }
        words.iter().find(|word| at >= slot_ends && text[at..].starts_with(**word)).map(|word| (at, *word))
    })
}
