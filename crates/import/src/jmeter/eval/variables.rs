//! What each JMeter variable stands for at each point of a thread group, and the plan variables behind them.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use plimsoll_formats::plan::schema::Settings;
use plimsoll_formats::template::escape;

use super::names::Names;
use super::text::{Piece, Text};
use super::usage::Usage;
use crate::builder::Step;
use crate::jmeter::log::Reason;

#[derive(Clone)]
pub(crate) enum Binding {
    Constant {
        plan_name: String,
        value: String,
    },
    Dynamic(Text),
    /// Its value could not be translated, which matters only if it is read.
    Unsupported(Reason),
}

/// A plan variable in which a controller or a counter keeps its state.
#[derive(Clone)]
pub(crate) struct State {
    pub name: String,
    initial: &'static str,
}

impl State {
    pub fn set(&self, place: &str, value: &str) -> Step {
        Step::set(place, &self.name, value)
    }

    pub fn reset(&self, place: &str) -> Step {
        self.set(place, self.initial)
    }
}

/// The variables that one thread group sees.
#[derive(Default, Clone)]
pub(crate) struct Locals {
    pub bindings: HashMap<String, Binding>,
    /// The variables that have been read so far.
    pub read: HashSet<String>,
    /// The variables of extractors without a default, which may stay unassigned.
    pub optional: HashSet<String>,
    /// The plan's name for each extracted list.
    lists: HashMap<String, String>,
    /// A table whose file is missing. Any undefined variable is assumed to be one of its columns.
    pub unread_table: Option<String>,
}

impl Locals {
    /// The start of a thread group, which sees only the user-defined variables.
    pub fn new(bindings: HashMap<String, Binding>) -> Self {
        Self { bindings, ..Self::default() }
    }
}

#[derive(Default)]
pub(crate) struct Variables {
    pub locals: Locals,
    /// Of the current test plan.
    pub usage: Usage,
    /// The index of that test plan. Test plans do not share variables.
    pub plan_index: usize,
    names: Names,
    /// The plan's `variables`, as templates. Only the used ones are written.
    constants: IndexMap<String, String>,
    used_constants: IndexSet<String>,
    /// The plan's `initial`, as templates.
    initial: IndexMap<String, String>,
}

impl Variables {
    /// The plan's `variables` and `initial`.
    pub fn into_declarations(mut self) -> (Settings, Settings) {
        self.constants.retain(|name, _| self.used_constants.contains(name));
        let settings = |templates: IndexMap<String, String>| {
            templates.into_iter().map(|(name, template)| (name, template.into())).collect()
        };
        (settings(self.constants), settings(self.initial))
    }

    /// The unique name in the plan of what `key` identifies.
    pub fn name(&mut self, key: String, preferred: &str) -> String {
        self.names.get(key, preferred)
    }

    fn plan_name(&mut self, name: &str) -> String {
        self.name(format!("variable {} {name}", self.plan_index), name)
    }

    pub fn bind(&mut self, name: &str, binding: Binding) {
        self.locals.bindings.insert(name.to_owned(), binding);
    }

    pub fn is_bound(&self, name: &str) -> bool {
        self.locals.bindings.contains_key(name)
    }

    /// Whether it has no value here, but something assigns it later.
    pub fn is_assigned_later(&self, name: &str) -> bool {
        !self.is_bound(name) && self.usage.assigned.contains(name)
    }

    pub fn get(&mut self, name: &str) -> Option<Result<Text, Reason>> {
        Some(match self.locals.bindings.get(name)? {
            Binding::Constant { plan_name, value } => {
                self.used_constants.insert(plan_name.clone());
                Ok(Text::constant(plan_name, value))
            }
            Binding::Dynamic(text) => Ok(text.clone()),
            Binding::Unsupported(reason) => {
                Err(format!("the variable {name} has no value, because {reason}"))
            }
        })
    }

    /// Records that a step assigns the variable here. Returns its name in the plan.
    pub fn assign(&mut self, name: &str, is_safe: bool) -> String {
        let plan_name = self.plan_name(name);
        self.usage.assigned.insert(name.to_owned());
        self.bind(name, Binding::Dynamic(Text::expression(&plan_name, is_safe)));
        plan_name
    }

    /// Binds a variable that starts with a known value, and that a step assigns later.
    pub fn bind_initial(&mut self, name: &str, value: &Text) {
        let plan_name = self.plan_name(name);
        self.initial.insert(plan_name.clone(), self.inlined(value));
        self.bind(name, Binding::Dynamic(Text::expression(plan_name, false)));
    }

    /// In a condition, as in JMeter, an unassigned variable is the text `${name}`.
    pub fn allow_unassigned(&mut self, name: &str) {
        let is_assigned_later = self.is_assigned_later(name);
        if is_assigned_later {
            self.assign(name, false);
        }
        if is_assigned_later || self.locals.optional.contains(name) {
            let plan_name = self.plan_name(name);
            self.initial.entry(plan_name).or_insert_with(|| escape(&format!("${{{name}}}")));
        }
    }

    /// Binds a loop's index, which JMeter counts from 0, given its number from 1. Returns whether anything reads it.
    pub fn bind_loop_index(&mut self, controller: &str, number: Text) -> bool {
        let name = format!("__jm__{controller}__idx");
        self.bind(&name, Binding::Dynamic(Text::sum(&[number, Text::literal("-1")])));
        self.usage.read.contains(&name)
    }

    pub fn state(&mut self, element_id: usize, preferred: &str, initial: &'static str) -> State {
        let name = self.name(format!("{preferred} {element_id}"), preferred);
        self.initial.insert(name.clone(), initial.to_owned());
        State { name, initial }
    }

    pub fn bind_constant(&mut self, name: &str, value: &Text) {
        let plan_name = self.declare_constant(name, value);
        self.bind(name, Binding::Constant { plan_name, value: value.known_prefix() });
    }

    /// A reference to a constant that no JMeter variable is bound to.
    pub fn use_constant(&mut self, name: &str, value: &Text) -> Text {
        let plan_name = self.declare_constant(name, value);
        self.used_constants.insert(plan_name.clone());
        Text::constant(&plan_name, &value.known_prefix())
    }

    fn declare_constant(&mut self, name: &str, value: &Text) -> String {
        let template = self.inlined(value);
        let plan_name = self.name(format!("constant {name} {template}"), name);
        self.constants.insert(plan_name.clone(), template);
        plan_name
    }

    /// A mark for [`Self::forget_uses`].
    pub fn uses(&self) -> usize {
        self.used_constants.len()
    }

    /// Undoes the uses of constants since `mark`, whose values went into the plan directly.
    pub fn forget_uses(&mut self, mark: usize) {
        self.used_constants.truncate(mark);
    }

    /// A known value as a template that names no other constant. References to the environment stay.
    fn inlined(&self, value: &Text) -> String {
        let inline = |piece: &Piece| match piece {
            Piece::Literal(text) => escape(text),
            Piece::Expression(inner) => {
                self.constants.get(&inner.code).cloned().unwrap_or_else(|| format!("${{{}}}", inner.code))
            }
        };
        // A $ before an expression would escape it.
        let join = |all: String, next: String| {
            if all.ends_with('$') && next.starts_with(['$', '{']) { None } else { Some(all + &next) }
        };
        let joined = value.0.iter().map(inline).try_fold(String::new(), join);
        joined.unwrap_or_else(|| escape(&value.known_prefix()))
    }

    /// Records that a step extracts `name_1`, `name_2` and so on here. Returns the list's name in the plan.
    pub fn assign_list(&mut self, name: &str) -> String {
        let plan_name = self.name(format!("list {} {name}", self.plan_index), &format!("{name}_list"));
        self.locals.lists.insert(name.to_owned(), plan_name.clone());
        plan_name
    }

    /// The plan's name for an extracted list.
    pub fn list(&mut self, name: &str) -> Option<String> {
        self.usage.read_as_list.insert(name.to_owned());
        self.locals.read.insert(name.to_owned());
        self.locals.lists.get(name).cloned()
    }

    /// `id_3`, `id_3_g2`, `id_matchNr` or `id_ALL`.
    pub fn list_part(&mut self, name: &str) -> Option<Text> {
        let item = |list: String, number: &str| {
            Some(Text::expression(format!("item({list}, {})", number.parse::<u32>().ok()?), false))
        };
        let (list, suffix) = name.rsplit_once('_')?;
        if let (Some(group), Some((list, number))) = (suffix.strip_prefix('g'), list.rsplit_once('_')) {
            let group = format!("{list}_g{group}");
            self.usage.read.insert(group.clone());
            return item(self.list(&group)?, number);
        }
        match suffix {
            "matchNr" => Some(Text::expression(format!("count({})", self.list(list)?), true)),
            "ALL" => Some(Text::expression(self.list(list)?, false)),
            number if number.parse::<u32>().is_ok() => item(self.list(list)?, number),
            _ => None,
        }
    }
}
