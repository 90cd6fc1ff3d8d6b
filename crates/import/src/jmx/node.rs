//! Typed access to the XML of an element. Each property that is read is recorded, so that the rest can be audited.

use std::cell::RefCell;
use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use roxmltree::NodeId;

use super::xml::CONTROLS;
use crate::jmeter::syntax::{self, Token};
use crate::jmeter::tree::Pairs;

/// Gives a warning about the element that is being read.
pub(super) type Warn<'a> = &'a mut dyn FnMut(&str);

/// Which properties of one file have been read or rejected.
#[derive(Default)]
pub(super) struct Tracker {
    /// JMeter's properties, from `-J`.
    given: Vec<(String, String)>,
    read: RefCell<HashSet<NodeId>>,
    rejected: RefCell<Vec<NodeId>>,
}

impl Tracker {
    pub fn new(given: &[(String, String)]) -> Self {
        Self { given: given.to_vec(), ..Self::default() }
    }
}

/// An element, or a property that holds others.
#[derive(Clone, Copy)]
pub(super) struct Node<'d>(pub roxmltree::Node<'d, 'd>, pub &'d Tracker);

impl<'d> Node<'d> {
    /// JMeter 2.0 URL-encoded all its strings.
    fn decoded(self, text: &str) -> String {
        let text: String = text
            .chars()
            .map(|c| {
                u32::from(c)
                    .checked_sub(CONTROLS)
                    .filter(|code| *code < 0x20)
                    .and_then(char::from_u32)
                    .unwrap_or(c)
            })
            .collect();
        match self.0.document().root_element().attribute("version") {
            Some("1.0") => percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned(),
            _ => text,
        }
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.0.children().filter(roxmltree::Node::is_element).map(move |node| Self(node, self.1))
    }

    fn child(self, tag: &str) -> Option<Self> {
        self.items().find(|child| child.0.has_tag_name(tag))
    }

    pub fn attribute(self, name: &str) -> Option<String> {
        self.0.attribute(name).map(|text| self.decoded(text))
    }

    /// The name of a property.
    pub fn name(self) -> String {
        self.decoded(self.0.attribute("name").or_else(|| self.child("name")?.0.text()).unwrap_or_default())
    }

    /// A property of any type: a number may be a `stringProp`, an `intProp` or a `doubleProp`. Of duplicates, the last is used.
    pub fn get(self, name: &str) -> Option<Self> {
        let named = self.items().filter(|item| item.name() == name);
        named.inspect(|item| _ = self.1.read.borrow_mut().insert(item.0.id())).last()
    }

    pub fn was_read(self) -> bool {
        self.1.read.borrow().contains(&self.0.id())
    }

    /// Marks the element as unsupported with this property's value.
    pub fn reject(self, name: &str) {
        self.1.rejected.borrow_mut().extend(self.get(name).map(|property| property.0.id()));
    }

    /// The first property that was rejected since the last call.
    pub fn take_rejected(self) -> Option<Self> {
        let first = self.1.rejected.take().first().copied();
        self.0.document().get_node(first?).map(|node| Self(node, self.1))
    }

    pub fn value(self) -> String {
        let holder = self.child("value").unwrap_or(self);
        self.decoded(
            &holder
                .0
                .children()
                .filter(roxmltree::Node::is_text)
                .filter_map(|text| text.text())
                .collect::<String>(),
        )
    }

    /// Empty if there is none.
    pub fn text(self, name: &str) -> String {
        self.get(name).map(Self::value).unwrap_or_default()
    }

    /// A value that decides what the element is, and so may refer to JMeter's properties but to no variable.
    pub fn resolved(self, name: &str) -> String {
        let text = self.text(name);
        let resolve = |token| match token {
            Token::Literal(text) => text,
            Token::Call("__P", arguments) => {
                let given = self.1.given.iter().rev().find(|(known, _)| known == arguments[0].trim());
                given.map_or(*arguments.get(1).unwrap_or(&"1"), |(_, value)| value).to_owned()
            }
            _ => "${".to_owned(),
        };
        let word: String = syntax::parse(&text, false).into_iter().map(resolve).collect();
        word.contains("${").then(|| self.reject(name));
        word.trim().to_owned()
    }

    /// What the property's value stands for. The first choice is the default, and any other value is rejected.
    pub fn choice<T: Clone>(self, name: &str, choices: &[(&str, T)]) -> T {
        let word = self.resolved(name);
        let found = choices.iter().find(|(known, _)| word.is_empty() || known.eq_ignore_ascii_case(&word));
        found.is_none().then(|| self.reject(name));
        found.unwrap_or(&choices[0]).1.clone()
    }

    pub fn optional_flag(self, name: &str) -> Option<bool> {
        Some(self.resolved(name))
            .filter(|word| !word.is_empty())
            .map(|word| word.eq_ignore_ascii_case("true"))
    }

    pub fn flag_or(self, name: &str, default: bool) -> bool {
        self.optional_flag(name).unwrap_or(default)
    }

    pub fn flag(self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    /// The items of the collection that this path of names leads to.
    pub fn list(self, path: &[&str]) -> Vec<Self> {
        path.iter().try_fold(self, |outer, name| outer.get(name)).into_iter().flat_map(Self::items).collect()
    }

    /// The names and values in the collection of `Argument`s at this path.
    pub fn variables(self, path: &[&str]) -> Pairs {
        let pair = |item: Self| (item.text("Argument.name").trim().to_owned(), item.text("Argument.value"));
        self.list(path).into_iter().map(pair).filter(|(name, _)| !name.is_empty()).collect()
    }

    /// Each of a collection's rows, as its first cells.
    pub fn rows<const N: usize>(self, name: &str) -> Vec<[String; N]> {
        let cells = |row: Self| {
            std::array::from_fn(|index| row.items().nth(index).map(Self::value).unwrap_or_default())
        };
        self.list(&[name]).into_iter().map(cells).collect()
    }

    pub fn title(self) -> String {
        self.attribute("testname").unwrap_or_else(|| self.text("TestElement.name"))
    }

    pub fn is_enabled(self) -> bool {
        self.0.attribute("enabled").is_none_or(|word| word.eq_ignore_ascii_case("true"))
            && !self.text("TestElement.enabled").eq_ignore_ascii_case("false")
    }

    /// Its class, without the package.
    pub fn class(self) -> &'d str {
        self.0.tag_name().name().rsplit('.').next().unwrap_or_default()
    }

    /// The elements of a `hashTree`, each with the tree of its children.
    pub fn subtrees(self) -> impl Iterator<Item = (Self, Option<Self>)> {
        let elements = self.items().filter(|item| item.class() != "hashTree");
        elements.map(|element| {
            (
                element,
                element
                    .0
                    .next_sibling_element()
                    .map(|next| Self(next, element.1))
                    .filter(|next| next.class() == "hashTree"),
            )
        })
    }
}
