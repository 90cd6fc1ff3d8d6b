//! Boxes and arrows: who calls whom, and each box's share of a whole.
//!
//! A graph is drawn as a tree with one node in each row, so nothing can overlap, whatever its shape or the width.

mod svg;

/// Unlike a chart, it can also be drawn as text.
pub struct Diagram {
    pub title: String,
    /// What it describes, if that is not the whole result.
    pub scope: Option<String>,
    /// How to read the drawing.
    pub note: String,
    /// Of the columns of its text form: the names, the times, the shares and the parts.
    pub headings: [&'static str; 4],
    /// A label, and all of it in a sentence. It is for screen readers, and stands in for the text form of one tier.
    pub summary: (&'static str, String),
    /// Depth first: each node is followed by those below it.
    pub nodes: Vec<Node>,
}

#[derive(Default)]
pub struct Node {
    pub name: String,
    pub kind: NodeKind,
    /// The index of the node whose arrow points here.
    pub parent: Option<usize>,
    pub arrow: Arrow,
    pub time: Option<String>,
    /// From 0 to 1.
    pub share: f64,
    /// Written below the name, in a drawing.
    pub remark: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum NodeKind {
    /// Where the arrows begin. It stands for the whole.
    Source,
    #[default]
    Tier,
    /// A tier that is known only from outside.
    Opaque,
    /// A further arrow to a tier that is shown above.
    Repeat,
    /// The part of the whole that no tier has.
    Remainder,
}

#[derive(Default)]
pub struct Arrow {
    /// Short phrases.
    pub labels: Vec<String>,
    /// The text form leaves out the labels of other arrows.
    pub is_notable: bool,
}

/// A part of a node's share, such as `12` `in its queue`.
pub struct Part {
    pub count: String,
    pub words: String,
    pub time: Option<String>,
    pub share: f64,
    pub is_limit: bool,
}

impl Node {
    /// In place of the share of a source, so that its time is not taken for its own.
    pub const WHOLE: &str = "total";

    pub fn is_tier(&self) -> bool {
        matches!(self.kind, NodeKind::Tier | NodeKind::Opaque)
    }

    pub fn is_limit(&self) -> bool {
        self.parts.iter().any(|part| part.is_limit)
    }

    /// In whole percent, since shares come from samples. None for a node that has no share of its own.
    pub fn percent(&self) -> Option<String> {
        match self.share * 100.0 {
            _ if matches!(self.kind, NodeKind::Source | NodeKind::Repeat) => None,
            percent if percent > 0.0 && percent < 1.0 => Some("<1%".to_owned()),
            percent => Some(format!("{percent:.0}%")),
        }
    }
}

impl Part {
    pub fn label(&self) -> String {
        format!("{} {}", self.count, self.words)
    }
}

impl Diagram {
    pub fn full_title(&self) -> String {
        self.scope.as_ref().map_or(self.title.clone(), |scope| format!("{} in {scope}", self.title))
    }

    pub fn tier_count(&self) -> usize {
        self.nodes.iter().filter(|node| node.is_tier()).count()
    }

    /// The index of a node, then that of its parent, and so on.
    pub fn path_to_root(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |index| self.nodes[*index].parent)
    }
}
