//! A diagram as SVG: boxes from top to bottom, and their parts as bars on one scale.

use maud::Markup;
use plimsoll_model::show::printable;

use super::{Diagram, Node, NodeKind, Part};
use crate::chart::canvas::{Anchor, Canvas, Point, shortened, text_width};
use crate::chart::tooltip::Tooltip;

/// From this width on, the bars are beside the boxes. Below it they are inside.
const WIDE: f64 = 560.0;
/// The share of a wide drawing that the boxes take.
const BOX_SHARE: f64 = 0.52;
/// How far a branch is moved to the right, if there is room.
const INDENT: f64 = 40.0;
/// What the indents leave of the narrowest box.
const MIN_BOX_WIDTH: f64 = 210.0;
/// A box of this width has room to say what its percentage is of.
const SPELLED_OUT: f64 = 300.0;
const PADDING: f64 = 12.0;
const NAME_HEIGHT: f64 = 34.0;
const REMARK_HEIGHT: f64 = 18.0;
const PART_HEIGHT: f64 = 31.0;
const BAR_THICKNESS: f64 = 8.0;
const LABEL_HEIGHT: f64 = 16.0;
/// Between two boxes, besides the labels of the arrow.
const GAP: f64 = 20.0;
const TAG_WIDTH: f64 = 48.0;
/// The width of a box's title, relative to that of ordinary text.
const TITLE_SCALE: f64 = 1.35;

impl Diagram {
    /// The drawing laid out for a width in pixels.
    pub fn draw(&self, width: f64) -> Markup {
        let levels = self.levels();
        let right = if width >= WIDE { (width * BOX_SHARE).round() } else { width - 1.0 };
        let deepest = levels.iter().copied().fold(1.0, f64::max);
        let indent = INDENT.min((right - MIN_BOX_WIDTH) / deepest);

        let mut canvas = Canvas::new(width);
        canvas.height = 1.0;
        // Where the arrows leave each box.
        let mut outlets: Vec<Point> = Vec::new();
        for (node, level) in self.nodes.iter().zip(levels) {
            let left = 1.0 + level * indent;
            let arrow_x = left + indent / 2.0;
            match node.parent {
                Some(parent) => draw_arrow(&mut canvas, outlets[parent], arrow_x, &node.arrow.labels),
                None if outlets.is_empty() => {}
                None => canvas.height += GAP,
            }
            draw_node(&mut canvas, node, left, right);
            outlets.push((arrow_x, canvas.height));
        }
        canvas.height += 2.0;
        canvas.finish(&format!("{}. {}: {}.", self.full_title(), self.summary.0, self.summary.1))
    }

    /// One for each node. They have the names in full.
    pub fn tooltips(&self) -> serde_json::Value {
        let of = |node: &Node| {
            let parts =
                node.parts.iter().map(|part| (None, part.label(), part.time.clone().unwrap_or_default()));
            Tooltip { heading: node.name.clone(), rows: parts.collect() }.to_json()
        };
        self.nodes.iter().map(of).collect()
    }

    /// How many indents each node has. An only child stands straight below its parent.
    fn levels(&self) -> Vec<f64> {
        let mut levels: Vec<f64> = Vec::new();
        for node in &self.nodes {
            let has_siblings = self.nodes.iter().filter(|other| other.parent == node.parent).count() > 1;
            levels.push(node.parent.map_or(0.0, |parent| levels[parent] + f64::from(has_siblings)));
        }
        levels
    }
}

/// An arrow that ends at `x`, on the top of the next box.
fn draw_arrow(canvas: &mut Canvas, from: Point, x: f64, labels: &[String]) {
    let (top, text_x) = (canvas.height, x + PADDING);
    let lines = packed(labels, canvas.width - text_x);
    let bottom = top + GAP + LABEL_HEIGHT * (lines.len() as f64).max(0.5);
    let (turn, tip) = (top + GAP / 2.0, (x, bottom - 2.0));
    canvas.path(
        "arrow",
        [&[from, (from.0, turn), (x, turn), tip][..], &[(x - 4.5, tip.1 - 6.0), tip, (x + 4.5, tip.1 - 6.0)]],
    );
    for (index, line) in lines.iter().enumerate() {
        canvas.text("label", (text_x, turn + 12.0 + LABEL_HEIGHT * index as f64), Anchor::Start, line);
    }
    canvas.height = bottom;
}

/// The phrases on as few lines as fit.
fn packed(phrases: &[String], room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for phrase in phrases {
        match lines.last_mut() {
            Some(line) if text_width(&format!("{line} · {phrase}")) <= room => {
                *line += &format!(" · {phrase}")
            }
            _ => lines.push(shortened(phrase, room)),
        }
    }
    lines
}

fn draw_node(canvas: &mut Canvas, node: &Node, left: f64, right: f64) {
    let top = canvas.height;
    let parts = if node.kind == NodeKind::Source { &[] } else { &node.parts[..] };
    let (head, bars) = (NAME_HEIGHT + REMARK_HEIGHT, PART_HEIGHT * parts.len() as f64);
    let (height, bars_top, bars_span) = if canvas.width >= WIDE {
        let height = head.max(bars);
        (height, top + (height - bars) / 2.0, (right + 2.0 * PADDING, canvas.width))
    } else {
        (
            head + bars + if parts.is_empty() { 0.0 } else { 6.0 },
            top + head - 2.0,
            (left + PADDING, right - PADDING),
        )
    };
    let style = match node.kind {
        NodeKind::Tier => "box",
        NodeKind::Source | NodeKind::Repeat => "box hollow",
        NodeKind::Opaque | NodeKind::Remainder => "box hollow unseen",
    };
    let class = format!("{style}{}", if node.is_limit() { " limit" } else { "" });
    canvas.rounded_rect(&class, (left, top), (right, top + height), 8.0);

    let (start, end) = (left + PADDING, right - PADDING);
    let share = match node.percent() {
        Some(percent) if end - start >= SPELLED_OUT => Some(format!("{percent} of the {}", Node::WHOLE)),
        None if node.kind == NodeKind::Source && node.time.is_some() => Some(Node::WHOLE.to_owned()),
        percent => percent,
    };
    let lines = [
        ("title", TITLE_SCALE, top + 22.0, &node.name, node.time.clone()),
        ("faint", 1.0, top + 40.0, &node.remark, share),
    ];
    for (class, scale, y, text, value) in lines {
        let room = (end - start) / scale - value.as_ref().map_or(0.0, |value| text_width(value) + 8.0);
        canvas.text(class, (start, y), Anchor::Start, &shortened(&printable(text), room));
        if let Some(value) = value {
            canvas.text(class, (end, y), Anchor::End, &value);
        }
    }
    let colour = if node.kind == NodeKind::Remainder { "colour-reference" } else { "colour-0" };
    for (index, part) in parts.iter().enumerate() {
        draw_part(canvas, part, colour, bars_span, bars_top + PART_HEIGHT * index as f64);
    }
    canvas.rect("hit", (left, top), (canvas.width, top + height));
    canvas.height = top + height;
}

/// A line of text, and below it a bar whose track is the whole.
fn draw_part(canvas: &mut Canvas, part: &Part, colour: &str, (left, right): (f64, f64), top: f64) {
    let (baseline, mut start, mut end) = (top + 13.0, left, right);
    if part.is_limit {
        canvas.rounded_rect("tag", (left, top + 1.0), (left + TAG_WIDTH, top + 16.0), 4.0);
        canvas.text("tag", (left + TAG_WIDTH / 2.0, baseline - 0.5), Anchor::Middle, "LIMIT");
        start += TAG_WIDTH + 6.0;
    }
    // The words matter more than the time, which the bar shows too.
    let label = part.label();
    if let Some(time) =
        part.time.as_ref().filter(|time| text_width(&label) + text_width(time) + 8.0 <= end - start)
    {
        canvas.text("label", (end, baseline), Anchor::End, time);
        end -= text_width(time);
    }
    canvas.text("label", (start, baseline), Anchor::Start, &shortened(&label, end - start));

    let (bar_top, bar_bottom) = (top + 19.0, top + 19.0 + BAR_THICKNESS);
    canvas.rect("track", (left, bar_top), (right, bar_bottom));
    if part.share > 0.0 {
        let class = if part.is_limit { "solid limit".to_owned() } else { format!("solid {colour}") };
        canvas.rect(&class, (left, bar_top), (left + (part.share * (right - left)).max(2.0), bar_bottom));
    }
}
