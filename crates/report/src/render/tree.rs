//! A diagram as lines of text, for a terminal, the live view and Markdown. All text is escaped here.

use plimsoll_model::show::{self, printable};
use unicode_width::{UnicodeWidthChar as _, UnicodeWidthStr as _};

use super::wrap::wrap;
use crate::chart::diagram::{Diagram, Node, NodeKind, Part};

/// It fits a terminal of 80 columns after an indent, and a code block in a chat or a pull request.
pub const WIDTH: usize = 78;
/// A name that needs more, with its branch, gets a line to itself.
const MAX_NAME_WIDTH: usize = 24;
/// With less room than this beside the numbers, the parts go below them.
const MIN_WORDS_WIDTH: usize = 20;
/// The widths of a bar, each with the room that it must leave for the words.
const BARS: [(usize, usize); 3] = [(20, 32), (10, MIN_WORDS_WIDTH), (5, MIN_WORDS_WIDTH)];
/// Of one level of branches.
const STEP_WIDTH: usize = 3;
const LIMIT: &str = "◀ limit";
const LIMIT_BELOW: &str = "▲ limit";

/// What a piece of a line is, for an output that has colours. The text is complete without them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Heading,
    /// The branches and their labels.
    Branch,
    Bar,
    Limit,
}

pub type Line = Vec<(Role, String)>;

pub fn plain(line: &Line) -> String {
    line.iter().map(|(_, text)| text.as_str()).collect()
}

/// The tree with at most `max_tiers` tiers, besides those on the way to the limit. A last line counts the others.
pub fn lines(diagram: &Diagram, width: usize, max_tiers: usize) -> Vec<Line> {
    let is_shown = most_important(diagram, max_tiers);
    // The branches take at most a third of the width.
    let rows = rows(diagram, &is_shown, (width / 3 / STEP_WIDTH).max(2));
    let columns = Columns::new(diagram, &rows, width);

    let mut lines = Vec::new();
    if diagram.scope.is_some() {
        lines.extend(wrap(&diagram.full_title(), width).into_iter().map(|text| vec![(Role::Heading, text)]));
    }
    lines.push(columns.headings(diagram));
    lines.extend(rows.iter().flat_map(|row| columns.lines(row)));

    let hidden = || diagram.nodes.iter().zip(&is_shown).filter(|(node, shown)| node.is_tier() && !**shown);
    if let count @ 1.. = hidden().count() {
        let share = show::percent(hidden().map(|(node, _)| node.share).sum());
        let text = format!("and {}, with {share}", show::counted(count as u64, "more tier"));
        lines.push(vec![(Role::Plain, text)]);
    }
    lines.into_iter().map(trimmed).collect()
}

/// Whether to show each node: the limit, then the largest shares, each with the nodes that lead to it.
fn most_important(diagram: &Diagram, max_tiers: usize) -> Vec<bool> {
    let nodes = &diagram.nodes;
    let mut is_shown = Vec::from_iter(nodes.iter().map(|node| node.parent.is_none()));
    let mut tiers = Vec::from_iter((0..nodes.len()).filter(|index| nodes[*index].is_tier()));
    if tiers.len() <= max_tiers {
        return vec![true; nodes.len()];
    }
    let importance = |index: &usize| f64::from(nodes[*index].is_limit()) + nodes[*index].share;
    tiers.sort_by(|a, b| importance(b).total_cmp(&importance(a)));
    let mut count = 0;
    for tier in tiers {
        let added = Vec::from_iter(diagram.path_to_root(tier).filter(|index| !is_shown[*index]));
        // Skipping a large tier to show a smaller one would mislead.
        if count > 0 && count + added.len() > max_tiers {
            break;
        }
        count += added.len();
        added.into_iter().for_each(|index| is_shown[index] = true);
    }
    is_shown
}

/// A node, with the branches to the left of each of its lines.
struct Row<'a> {
    node: &'a Node,
    /// Before its arrow.
    above: String,
    /// Before its name.
    beside: String,
    /// On its further lines.
    below: String,
}

fn rows<'a>(diagram: &'a Diagram, is_shown: &[bool], max_depth: usize) -> Vec<Row<'a>> {
    let nodes = &diagram.nodes;
    let shown = || (0..nodes.len()).filter(|index| is_shown[*index]);
    let has_child_after =
        |parent, after| shown().any(|index| index > after && nodes[index].parent == Some(parent));
    let row = |index: usize| {
        // For each step down from the root, whether its line goes on to a later sibling.
        let steps = diagram.path_to_root(index).filter_map(|at| Some(has_child_after(nodes[at].parent?, at)));
        let mut goes_on = Vec::from_iter(steps);
        let is_too_deep = goes_on.len() > max_depth;
        goes_on.truncate(max_depth);
        let mut trunks =
            Vec::from_iter(goes_on.iter().rev().map(|goes_on| if *goes_on { "│  " } else { "   " }));
        if is_too_deep {
            trunks[0] = "…  ";
        }
        let below = trunks.concat() + if has_child_after(index, index) { "│" } else { "" };
        let (above, beside) = match trunks.pop() {
            Some(_) => (trunks.concat(), trunks.concat() + if goes_on[0] { "├─ " } else { "└─ " }),
            None => Default::default(),
        };
        Row { node: &nodes[index], above, beside, below }
    };
    shown().map(row).collect()
}

/// The width of the whole and of each column. A column of width 0 is left out.
struct Columns {
    width: usize,
    name: usize,
    time: usize,
    bar: usize,
    count: usize,
}

impl Columns {
    const PERCENT: usize = 5;

    fn new(diagram: &Diagram, rows: &[Row], width: usize) -> Self {
        let own = || rows.iter().filter(|row| row.node.kind != NodeKind::Repeat);
        let names = own().map(|row| row.beside.width() + printable(&row.node.name).width());
        let max_name = MAX_NAME_WIDTH.min(width * 2 / 5);
        let name = names.filter(|name| *name <= max_name).fold(diagram.headings[0].width(), usize::max);
        let columns = Self {
            width,
            name: own().map(|row| row.below.width()).fold(name, usize::max),
            time: own().filter_map(|row| Some(row.node.time.as_ref()?.width() + 2)).max().unwrap_or(0),
            bar: 0,
            count: own().flat_map(|row| &row.node.parts).map(|part| part.count.width()).max().unwrap_or(0),
        };
        // The words matter more than the bar, which repeats a number.
        let spare = width.saturating_sub(columns.numbers_end() + columns.count + 1);
        let bar = BARS.into_iter().find(|(bar, words)| bar + words <= spare);
        Self { bar: bar.map_or(0, |(bar, _)| bar), ..columns }
    }

    /// Where the parts begin.
    fn numbers_end(&self) -> usize {
        self.name + self.time + 2 + self.bar + Self::PERCENT + 2
    }

    fn has_parts_beside(&self) -> bool {
        self.numbers_end() + self.count + 1 + MIN_WORDS_WIDTH <= self.width
    }

    fn headings(&self, diagram: &Diagram) -> Line {
        let [name, time, share, parts] = diagram.headings;
        let time = if self.time > 0 { format!("{time:>0$}", self.time) } else { String::new() };
        let text = format!("{}{time}  {share}", padded(name, self.name));
        let text = if self.has_parts_beside() { padded(&text, self.numbers_end()) + parts } else { text };
        vec![(Role::Heading, text)]
    }

    fn lines(&self, row: &Row) -> Vec<Line> {
        let (node, mut lines) = (row.node, Vec::new());
        if node.arrow.is_notable {
            let labels = wrap(&node.arrow.labels.join(", "), self.width.saturating_sub(row.beside.width()));
            let marks = ["↓  "].into_iter().chain(std::iter::repeat("│  "));
            lines.extend(
                marks
                    .zip(labels)
                    .map(|(mark, text)| vec![(Role::Branch, format!("{}{mark}{text}", row.above))]),
            );
        }
        let room = self.width.saturating_sub(row.beside.width());
        let name = match node.kind {
            NodeKind::Repeat => clipped(&format!("{} ({})", node.name, node.remark), room),
            _ => clipped(&node.name, room),
        };
        let used = row.beside.width() + name.width();
        let role = if node.is_limit() { Role::Limit } else { Role::Plain };
        lines.push(vec![(Role::Branch, row.beside.clone()), (role, name)]);
        if node.kind == NodeKind::Repeat {
            return lines;
        }

        let mut first = match self.name.checked_sub(used) {
            Some(spare) => [lines.pop().unwrap_or_default(), vec![(Role::Plain, " ".repeat(spare))]].concat(),
            None => vec![(Role::Branch, padded(&row.below, self.name))],
        };
        first.extend(self.numbers(node));
        let start =
            if self.has_parts_beside() { self.numbers_end() } else { row.beside.width() + STEP_WIDTH };
        let mut parts = node.parts.iter().flat_map(|part| self.part(part, start));
        if self.has_parts_beside() {
            first.extend(parts.next().into_iter().flatten());
        }
        lines.push(first);
        lines.extend(parts.map(|part| [vec![(Role::Branch, padded(&row.below, start))], part].concat()));
        lines
    }

    /// The time, the bar and the share.
    fn numbers(&self, node: &Node) -> Line {
        let time = (Role::Plain, format!("{:>1$}  ", node.time.as_deref().unwrap_or(""), self.time));
        let Some(percent) = node.percent() else {
            return vec![time, (Role::Plain, padded(Node::WHOLE, self.bar + Self::PERCENT + 2))];
        };
        vec![
            time,
            (
                if node.is_limit() { Role::Limit } else { Role::Bar },
                padded(&bar(node.share, self.bar), self.bar),
            ),
            (Role::Plain, format!("{percent:>0$}  ", Self::PERCENT)),
        ]
    }

    /// Its lines, from the column `start` on.
    fn part(&self, part: &Part, start: usize) -> Vec<Line> {
        let room = self.width.saturating_sub(start + self.count + 1);
        let mut texts = wrap(&part.words, room);
        match texts.last_mut() {
            _ if !part.is_limit => {}
            Some(last) if last.width() + 1 + LIMIT.width() <= room => *last += &format!(" {LIMIT}"),
            _ => texts.push(LIMIT_BELOW.to_owned()),
        }
        let role = if part.is_limit { Role::Limit } else { Role::Plain };
        let counts = [part.count.as_str()].into_iter().chain(std::iter::repeat(""));
        counts
            .zip(texts)
            .map(|(count, text)| vec![(role, format!("{count:>0$} {text}", self.count))])
            .collect()
    }
}

/// To an eighth of a column.
fn bar(share: f64, width: usize) -> String {
    let eighths = (share * width as f64 * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn padded(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(text.width()))
}

/// Cuts out the middle of a text that is too wide: addresses and the names of pods mostly differ at their ends.
fn clipped(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.width() <= width {
        return text;
    }
    let half = |chars: &mut dyn Iterator<Item = char>| {
        let mut used = 0;
        Vec::from_iter(chars.take_while(|c| {
            used += c.width().unwrap_or(0);
            used <= width.saturating_sub(1) / 2
        }))
    };
    let (head, tail) = (half(&mut text.chars()), half(&mut text.chars().rev()));
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

fn trimmed(mut line: Line) -> Line {
    while line.pop_if(|(_, text)| text.trim_end().is_empty()).is_some() {}
    if let Some((_, text)) = line.last_mut() {
        text.truncate(text.trim_end().len());
    }
    line
}
