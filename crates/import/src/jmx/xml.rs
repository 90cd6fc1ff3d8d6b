//! The XML of a .jmx, and the properties that its elements are made of.

use percent_encoding::percent_decode_str;
use plimsoll_model::Invalid;
use roxmltree::{Document, Node, ParsingOptions};

const DEEPEST: usize = 200;
const MOST_NODES: u32 = 10_000_000;
/// JMeter writes references to control characters, which XML forbids. They pass as characters of private use.
const CONTROLS: u32 = 0xf_ff00;

/// The text as an XML parser will take it, on the same lines.
pub(super) fn prepared(name: &str, text: &str) -> Result<String, Invalid> {
    let mut depth = 0_usize;
    for tag in text.split('<').skip(1).map(|rest| rest.split('>').next().unwrap_or_default()) {
        depth = if tag.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!tag.ends_with('/') && !tag.starts_with(['!', '?']))
        };
        if depth > DEEPEST {
            return Err(Invalid::new(
                "its elements are nested too deeply",
                format!("the limit is {DEEPEST} levels"),
            )
            .at(name));
        }
    }
    let mut pieces = text.split("&#x");
    let start = pieces.next().unwrap_or_default().to_owned();
    let mut text = pieces.fold(start, |text, piece| {
        match piece.split_once(';').map(|(digits, rest)| (u32::from_str_radix(digits, 16), rest)) {
            Some((Ok(code @ ..0x20), rest)) => text + &format!("&#x{:x};{rest}", CONTROLS + code),
            _ => text + "&#x" + piece,
        }
    });
    // Nothing may come before the declaration, not even the blank lines that an editor has left.
    if let Some((start, length)) = text
        .find("<?xml")
        .and_then(|start| Some((start, text[start..].find("?>")? + 2)))
        .filter(|(start, _)| text[..*start].trim().is_empty())
    {
        text.replace_range(start..start + length, "");
    }
    Ok(text)
}

pub(super) fn parse<'t>(name: &str, text: &'t str) -> Result<Document<'t>, Invalid> {
    let options = ParsingOptions { allow_dtd: false, nodes_limit: MOST_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| match error {
        roxmltree::Error::DtdDetected => Invalid::new(
            "it has a DOCTYPE, whose entities are neither fetched nor expanded",
            "take the DOCTYPE out",
        )
        .at(name),
        roxmltree::Error::NodesLimitReached => {
            Invalid::new("it has too many elements", "the limit is ten million").at(name)
        }
        error => {
            let words = error.to_string();
            let cause = format!("this is not whole XML ({})", words.split(" at ").next().unwrap_or_default());
            Invalid::new(cause, "save it again from JMeter").at(format_args!("{name}:{}", error.pos()))
        }
    })
}

/// An element, or a property that holds others.
#[derive(Clone, Copy)]
pub(super) struct Properties<'d>(pub Node<'d, 'd>);

impl<'d> Properties<'d> {
    /// JMeter 2.0 wrote all its texts as a form's values.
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
        self.0.children().filter(Node::is_element).map(Self)
    }

    fn child(self, tag: &str) -> Option<Self> {
        self.items().find(|child| child.0.has_tag_name(tag))
    }

    pub fn attribute(self, name: &str) -> Option<String> {
        self.0.attribute(name).map(|text| self.decoded(text))
    }

    /// Whatever its type: a number may be a `stringProp`, an `intProp` or a `doubleProp`.
    pub fn get(self, name: &str) -> Option<Self> {
        self.items()
            .find(|item| item.0.attribute("name").or_else(|| item.child("name")?.0.text()) == Some(name))
    }

    pub fn value(self) -> String {
        let holder = self.child("value").unwrap_or(self);
        self.decoded(
            &holder.0.children().filter(Node::is_text).filter_map(|text| text.text()).collect::<String>(),
        )
    }

    /// Empty if there is none.
    pub fn text(self, name: &str) -> String {
        self.get(name).map(Self::value).unwrap_or_default()
    }

    pub fn switch_or(self, name: &str, default: bool) -> bool {
        Some(self.text(name))
            .filter(|text| !text.trim().is_empty())
            .map_or(default, |text| text.trim().eq_ignore_ascii_case("true"))
    }

    pub fn switch(self, name: &str) -> bool {
        self.switch_or(name, false)
    }

    /// The items of the collection that this path of names leads to.
    pub fn list(self, path: &[&str]) -> Vec<Self> {
        path.iter().try_fold(self, |outer, name| outer.get(name)).into_iter().flat_map(Self::items).collect()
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
        self.0.attribute("enabled") != Some("false") && self.switch_or("TestElement.enabled", true)
    }

    /// Its class, without the package.
    pub fn class(self) -> &'d str {
        self.0.tag_name().name().rsplit('.').next().unwrap_or_default()
    }

    /// The elements of a `hashTree`, each with the tree of its own children.
    pub fn branches(self) -> impl Iterator<Item = (Self, Option<Self>)> {
        let elements = self.items().filter(|item| item.class() != "hashTree");
        elements.map(|element| {
            (element, element.0.next_sibling_element().map(Self).filter(|next| next.class() == "hashTree"))
        })
    }
}
