//! What each of JMeter's variables stands for, at each point of a thread group.

use super::functions::sum;
use super::text::{Piece, Text};
use super::{Gap, Lowering};
use crate::draft::{self, Map, Step};
use crate::jmeter::syntax::{self, Written};
use crate::jmeter::tree::{Element, Kind};

const DEEPEST: u32 = 24;
const MOST_FILLED: usize = 200_000_000;

#[derive(Clone)]
pub(super) enum Binding {
    /// Its name in the draft, and its value.
    Constant(String, String),
    Changing(Text),
    /// One whose value could not be translated, which matters only if it is used.
    Broken(Gap),
}

/// As much of a name as a plan allows.
pub(super) fn respelt(name: &str) -> String {
    let name: String =
        name.trim().chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if name.is_empty() || name == "env" || name.parse::<f64>().is_ok() { format!("{name}_") } else { name }
}

impl Lowering<'_> {
    /// The name in the draft of what `key` stands for: like `wish`, and nothing else's.
    pub(super) fn name_for(&mut self, key: String, wish: &str) -> String {
        let wish = respelt(wish);
        let mut candidates =
            (1..).map(|number| if number == 1 { wish.clone() } else { format!("{wish}_{number}") });
        let taken = &mut self.taken;
        self.names
            .entry(key)
            .or_insert_with(|| candidates.find(|name| taken.insert(name.clone())).unwrap_or_default())
            .clone()
    }

    fn changing_name(&mut self, name: &str) -> String {
        self.name_for(format!("variable {} {name}", self.index), name)
    }

    /// Something gives the variable a value from here on. Returns its name in the draft.
    pub(super) fn assign(&mut self, name: &str, is_safe: bool) -> String {
        let own = self.changing_name(name);
        self.learned.assigned.insert((self.index, name.to_owned()));
        self.bindings.insert(name.to_owned(), Binding::Changing(Text::slot(&own, is_safe)));
        own
    }

    pub(super) fn set(&mut self, name: &str, value: &Text) -> Step {
        let own = self.assign(name, value.is_safe());
        Step::plain(&self.place, "set", Map::default().with(&own, value.template()))
    }

    /// Binds the index of a loop's round, which JMeter counts from 0. Returns whether anything reads it.
    pub(super) fn bind_round(&mut self, controller: &str, round: Text) -> bool {
        let name = format!("__jm__{controller}__idx");
        self.bindings.insert(name.clone(), Binding::Changing(sum(vec![round, Text::plain("-1")])));
        self.learned.wanted.contains(&(self.index, name))
    }

    pub(super) fn constant_named(&mut self, name: &str, value: &Text) -> Binding {
        let written = self.written_out(value);
        let own = self.name_for(format!("constant {name} {written}"), name);
        self.constants.insert(own.clone(), written);
        Binding::Constant(own, value.beginning())
    }

    /// A known value as a template that names no other constant. What comes from the environment stays there.
    fn written_out(&self, value: &Text) -> String {
        let piece = |piece: &Piece| match piece {
            Piece::Plain(text) => draft::literal(text),
            Piece::Slot(slot) => {
                self.constants.get(&slot.words).cloned().unwrap_or_else(|| format!("${{{}}}", slot.words))
            }
        };
        // A $ before a template would make that plain text.
        let join = |all: String, next: String| {
            if all.ends_with('$') && next.starts_with(['$', '{']) { None } else { Some(all + &next) }
        };
        value
            .0
            .iter()
            .map(piece)
            .try_fold(String::new(), join)
            .unwrap_or_else(|| draft::literal(&value.beginning()))
    }

    fn given(&self, name: &str) -> Option<&str> {
        let given =
            self.sources.variables.iter().rev().find(|(given, _)| given == name || *given == respelt(name));
        given.map(|(_, value)| &value[..])
    }

    /// Binds all user-defined variables. Returns the steps for those that cannot be worked out before the run.
    pub(super) fn define_all(&mut self, elements: &[Element]) -> Vec<Step> {
        let mut steps = Vec::new();
        for element in elements {
            self.place.clone_from(&element.place);
            for (name, written) in if let Kind::Variables(pairs) = &*element.kind { &pairs[..] } else { &[] }
            {
                let (used, remarks) = (self.used_constants.clone(), self.remarks.clone());
                let value = self.given(name).map(Text::plain).map_or_else(|| self.text(written), Ok);
                let binding = match value.as_ref().map(|value| value.known().map(|_| value)) {
                    Ok(Some(known)) if self.learned.assigned.contains(&(self.index, name.clone())) => {
                        let own = self.changing_name(name);
                        self.initial.insert(own.clone(), self.written_out(known));
                        Binding::Changing(Text::slot(own, false))
                    }
                    Ok(Some(known)) => self.constant_named(name, known),
                    // What is never used cannot be sent.
                    _ if !self.learned.wanted.contains(&(self.index, name.clone())) => {
                        (self.remarks, self.pending) = (remarks, Vec::new());
                        Binding::Broken(String::new())
                    }
                    Ok(None) => {
                        self.warn(format!(
                            "{name} is worked out once for each user, and not once for the test"
                        ));
                        steps.append(&mut self.pending);
                        steps.extend(value.as_ref().map(|value| self.set(name, value)));
                        continue;
                    }
                    Err(gap) => Binding::Broken(gap.clone()),
                };
                self.used_constants = used;
                self.bindings.insert(name.clone(), binding);
            }
            steps.extend(self.define_all(&element.children));
        }
        steps
    }

    pub(super) fn text(&mut self, written: &str) -> Result<Text, Gap> {
        self.fill(written, false)
    }

    pub(super) fn fill(&mut self, written: &str, is_argument: bool) -> Result<Text, Gap> {
        if self.depth == DEEPEST {
            return Err(format!("functions are nested over {DEEPEST} deep"));
        }
        self.depth += 1;
        let text = syntax::parse(written, is_argument)
            .into_iter()
            .try_fold(Text::default(), |text, part| Ok(text.then(self.part(part)?)));
        self.depth -= 1;
        text
    }

    pub(super) fn part(&mut self, part: Written) -> Result<Text, Gap> {
        let text = match part {
            Written::Plain(text) => Text::plain(text),
            Written::Variable(name)
                if name.starts_with("__")
                    && !name.starts_with("__jm__")
                    && !self.bindings.contains_key(name) =>
            {
                self.call(name, &[])?
            }
            Written::Variable(name) => self.variable(name)?,
            Written::Call(name, arguments) => self.call(name, &arguments)?,
        };
        self.filled += text.beginning().len() + text.argument().len();
        if self.filled > MOST_FILLED {
            Err("the variables grow beyond 200 MB when they are filled in".to_owned())
        } else {
            Ok(text)
        }
    }

    /// A text that must be known before the run.
    pub(super) fn constant(&mut self, written: &str) -> Result<String, Gap> {
        let used = self.used_constants.len();
        let known = self.text(written)?.known();
        self.used_constants.truncate(used);
        known.ok_or_else(|| format!("{written} must be known before the run"))
    }

    /// `None` for an empty text.
    pub(super) fn number(&mut self, written: &str) -> Result<Option<f64>, Gap> {
        match self.constant(written)?.trim() {
            "" => Ok(None),
            digits => digits
                .parse()
                .ok()
                .filter(|number: &f64| number.abs() < 1e19)
                .map(Some)
                .ok_or_else(|| format!("{digits:?} is not a number")),
        }
    }

    pub(super) fn variable(&mut self, name: &str) -> Result<Text, Gap> {
        self.learned.wanted.insert((self.index, name.to_owned()));
        if let Some(found) = self.look_up(name) {
            return found;
        }
        if let Some(table) = &self.unread_table {
            return Ok(Text::slot(format!("{table}.{name}"), false));
        }
        let (cause, remedy) = match self.learned.assigned.contains(&(self.index, name.to_owned())) {
            true => ("has no value yet", "set it earlier"),
            false => ("is not defined", "define it"),
        };
        let remedy = format!("{remedy}, or give --var {}=VALUE", respelt(name));
        self.remarks.fatal(
            &self.place,
            format!("the variable ${{{name}}} {cause}, and JMeter would send it as it stands"),
            remedy,
        );
        Ok(Text::slot(respelt(name), false))
    }

    pub(super) fn look_up(&mut self, name: &str) -> Option<Result<Text, Gap>> {
        self.group.read.insert(name.to_owned());
        if !self.bindings.contains_key(name) {
            if let Some(value) = self.given(name).map(Text::plain) {
                let binding = self.constant_named(name, &value);
                self.bindings.insert(name.to_owned(), binding);
            } else if name == "JMeterThread.last_sample_ok" {
                return Some(Ok(self.last_sample_ok()));
            } else if let Some(part) = self.part_of_list(name) {
                return Some(Ok(part));
            } else if self.plan.reads_environment
                && !self.learned.assigned.contains(&(self.index, name.to_owned()))
            {
                return (self.sources.environment)(name)
                    .map(|value| Ok(Text::constant(&format!("env.{name}"), &value)));
            }
        }
        Some(match self.bindings.get(name)? {
            Binding::Constant(own, value) => {
                self.used_constants.insert(own.clone());
                Ok(Text::constant(own, value))
            }
            Binding::Changing(text) => Ok(text.clone()),
            Binding::Broken(gap) => Err(format!("the variable {name} has no value, because {gap}")),
        })
    }

    /// Something extracts `name_1`, `name_2` and so on from here on. Returns the name of their list in the draft.
    pub(super) fn assign_list(&mut self, name: &str) -> String {
        let own = self.name_for(format!("list {} {name}", self.index), &format!("{name}_list"));
        self.group.lists.insert(name.to_owned(), own.clone());
        own
    }

    pub(super) fn list(&mut self, name: &str) -> Option<String> {
        self.learned.wanted_lists.insert((self.index, name.to_owned()));
        self.group.read.insert(name.to_owned());
        self.group.lists.get(name).cloned()
    }

    /// `id_3`, `id_3_g2`, `id_matchNr` or `id_ALL`.
    fn part_of_list(&mut self, name: &str) -> Option<Text> {
        let (list, ending) = name.rsplit_once('_')?;
        if let (Some(group), Some((list, place))) = (ending.strip_prefix('g'), list.rsplit_once('_')) {
            let group = format!("{list}_g{group}");
            self.learned.wanted.insert((self.index, group.clone()));
            return Some(Text::slot(
                format!("item({}, {})", self.list(&group)?, place.parse::<u32>().ok()?),
                false,
            ));
        }
        if !["matchNr", "ALL"].contains(&ending) && ending.parse::<u32>().is_err() {
            return None;
        }
        Some(match (self.list(list)?, ending) {
            (own, "matchNr") => Text::slot(format!("count({own})"), true),
            (own, "ALL") => Text::slot(own, false),
            (own, place) => Text::slot(format!("item({own}, {})", place.parse::<u32>().ok()?), false),
        })
    }

    /// In a condition, a variable that has no value yet is what it says, as in JMeter.
    pub(super) fn allow_early(&mut self, name: &str) {
        let key = (self.index, name.to_owned());
        let is_early = !self.bindings.contains_key(name) && self.learned.assigned.contains(&key);
        if is_early {
            self.assign(name, false);
        }
        if is_early || self.group.optional.contains(name) {
            let own = self.changing_name(name);
            self.initial.entry(own).or_insert_with(|| draft::literal(&format!("${{{name}}}")));
        }
    }
}
