//! Renders templates and evaluates conditions, for one virtual user.

mod functions;

use std::borrow::Cow;

use plimsoll_client::Problem;
use plimsoll_model::plan::Script;
use plimsoll_model::plan::script::Condition;
use plimsoll_model::plan::template::{Part, Template, TimeFormat, Value};
use plimsoll_model::requirement::Relation;

use crate::counters::PlanCounters;
use crate::session::Session;

/// The numbers by which templates know a virtual user. All count from 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Identity {
    /// Among all users.
    pub number: u64,
    /// Among the users of its own load.
    pub member: u64,
    pub iteration: u64,
}

/// All that a template can refer to.
pub(crate) struct Scope<'a> {
    pub script: &'a Script,
    pub counters: &'a PlanCounters,
    pub session: &'a mut Session,
    pub random: &'a mut fastrand::Rng,
    pub identity: Identity,
}

/// Two numbers that compare as the texts do. Long ids would be equal as floating-point numbers.
fn as_numbers(left: &str, right: &str, for_equality: bool) -> Option<(f64, f64)> {
    if let (Ok(left), Ok(right)) = (left.parse::<i128>(), right.parse::<i128>()) {
        return Some((f64::from(left.cmp(&right) as i8), 0.0));
    }
    // Rust would also read "nan" and "inf".
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
    number(left).zip(number(right)).filter(|(left, _)| left.abs() < 1e15 || !for_equality)
}

impl Scope<'_> {
    /// How many times the counter of this index has been taken before.
    pub fn take_counter(&mut self, counter: usize, per_user: bool) -> u64 {
        if per_user { self.session.take_counter(counter) } else { self.counters.named[counter].take() }
    }

    fn variable(&self, index: usize) -> Result<Cow<'_, str>, Problem> {
        let script = self.script;
        self.session.get(index).or(script.initial.get(index).map(Cow::from)).ok_or_else(|| {
            let name = &script.variables[index];
            Problem::check(format!(
                "{name} has no value, because the step that sets it did not run or found nothing"
            ))
        })
    }

    pub fn bytes<'t>(&mut self, template: &'t Template) -> Result<Cow<'t, [u8]>, Problem> {
        if let Some(fixed) = template.fixed() {
            return Ok(Cow::Borrowed(fixed));
        }
        let mut bytes = Vec::with_capacity(template.beginning().len() + 64);
        for part in template.parts() {
            match part {
                Part::Bytes(fixed) => bytes.extend_from_slice(fixed),
                Part::Slot(value, escape) => escape.write(&self.value(value)?, &mut bytes),
            }
        }
        Ok(Cow::Owned(bytes))
    }

    pub fn text<'t>(&mut self, template: &'t Template) -> Result<Cow<'t, str>, Problem> {
        Ok(match self.bytes(template)? {
            Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8(bytes).unwrap_or_default()),
        })
    }

    fn value<'v>(&'v mut self, value: &'v Value) -> Result<Cow<'v, str>, Problem> {
        let script = self.script;
        Ok(match value {
            Value::Variable(index) => self.variable(*index)?,
            Value::Cell { table, column } => {
                Cow::Borrowed(script.tables[*table].cell(self.session.rows[*table], *column))
            }
            Value::Choose(choices) => Cow::Borrowed(self.random.choice(choices).map_or("", String::as_str)),
            Value::Uuid => {
                let uuid = uuid::Builder::from_random_bytes(self.random.u128(..).to_le_bytes()).into_uuid();
                uuid.to_string().into()
            }
            Value::Random(min, max) => self.random.i64(min..=max).to_string().into(),
            Value::RandomText(length) => (0..*length).map(|_| self.random.alphanumeric()).collect(),
            Value::Text(text) => text.into(),
            Value::Counter(counter) => {
                counter.at(self.take_counter(counter.index, counter.per_user)).to_string().into()
            }
            Value::Count(list) => self.session.values(*list).len().to_string().into(),
            Value::Item(list, place) => {
                let index =
                    self.value(place)?.trim().parse::<usize>().ok().and_then(|place| place.checked_sub(1));
                let absent = || Problem::check(format!("{} has no such item", script.variables[*list]));
                index.and_then(|index| self.session.values(*list).get(index)).ok_or_else(absent)?.into()
            }
            Value::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| self.value(argument).map(Cow::into_owned));
                let arguments: Vec<String> = arguments.collect::<Result<_, _>>()?;
                let invalid =
                    || Problem::check(format!("{function}() was given an argument that it cannot use"));
                functions::call(*function, &arguments, self.random).ok_or_else(invalid)?.into()
            }
            Value::Member => self.identity.member.to_string().into(),
            Value::LastOk => (!self.session.last_failed).to_string().into(),
            Value::Sequence => (self.counters.sequence.take() + 1).to_string().into(),
            Value::User => self.identity.number.to_string().into(),
            Value::Iteration => self.identity.iteration.to_string().into(),
            Value::Time(format) => {
                let now = jiff::Timestamp::now();
                match format {
                    TimeFormat::Seconds => now.as_second().to_string().into(),
                    TimeFormat::Milliseconds => now.as_millisecond().to_string().into(),
                    TimeFormat::Iso => format!("{now:.3}").into(),
                }
            }
        })
    }

    /// It stops at the first match, so a later part may rely on an earlier one.
    fn any_is(&mut self, wanted: bool, parts: &[Condition]) -> Result<bool, Problem> {
        let mut outcomes = parts.iter().map(|part| self.holds(part).map(|holds| holds == wanted));
        outcomes.find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false))
    }

    pub fn holds(&mut self, condition: &Condition) -> Result<bool, Problem> {
        Ok(match condition {
            Condition::Chance(share) => self.random.f64() < *share,
            Condition::Share { share, counter, per_user } => {
                let taken = match per_user {
                    true => self.session.take_counter(*counter),
                    false => self.counters.named[*counter].take_consecutive(),
                } as f64;
                let due_by = |count: f64| (count * share - 0.5 - 1e-9).ceil();
                due_by(taken + 1.0) > due_by(taken)
            }
            Condition::All(parts) => !self.any_is(false, parts)?,
            Condition::Any(parts) => self.any_is(true, parts)?,
            Condition::Truthy(value) => !["", "0", "false", "null"].contains(&self.text(value)?.trim()),
            Condition::Contains(whole, part) => self.text(whole)?.contains(&*self.text(part)?),
            Condition::Not(inner) => !self.holds(inner)?,
            Condition::Compare(left, relation, right) => {
                let (ours, theirs) = (self.text(left)?, self.text(right)?);
                match as_numbers(ours.trim(), theirs.trim(), *relation == Relation::Equal) {
                    Some((ours, theirs)) => relation.holds(ours, theirs),
                    _ if *relation == Relation::Equal => ours == theirs,
                    _ => {
                        return Err(Problem::check(format!(
                            "{left} and {right} are compared, but are not both numbers"
                        )));
                    }
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_whole_numbers_are_compared_exactly_and_words_are_not_numbers() {
        let order =
            |left, right| as_numbers(left, right, false).and_then(|(left, right)| left.partial_cmp(&right));
        assert_eq!(order("1900000000000000001", "1900000000000000000"), Some(std::cmp::Ordering::Greater));
        assert_eq!(order("10.0", "10"), Some(std::cmp::Ordering::Equal));
        assert_eq!([as_numbers("NaN", "NaN", true), as_numbers("inf", "1", false)], [None, None]);
    }
}
