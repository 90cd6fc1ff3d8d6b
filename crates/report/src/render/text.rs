//! A document for a terminal, without its detail. All text is escaped here, so none can control the terminal.

use anstyle::{AnsiColor, Style};
use plimsoll_model::show::{self, printable};
use unicode_width::UnicodeWidthStr as _;

use super::tree::{self, Role};
use super::wrap::wrap;
use crate::chart::diagram::Diagram;
use crate::document::{Block, Column, Document, Fact, Finding, Priority, Table, Tone};

const WIDTH: usize = 100;
/// Where the values of facts start.
const VALUE_COLUMN: usize = 15;
const INDENT: &str = "  ";
const NESTED: &str = "    ";
/// The other tiers of a diagram are detail.
const MAIN_TIERS: usize = 8;

pub fn whole(document: &Document) -> String {
    heading(&document.heading) + &body(document)
}

pub fn heading(lines: &[String]) -> String {
    let tones = [Tone::Strong].into_iter().chain(std::iter::repeat(Tone::Plain));
    lines.iter().zip(tones).map(|(text, tone)| styled(tone, text) + "\n").collect()
}

/// All that follows the heading. A blank line comes before each block.
pub fn body(document: &Document) -> String {
    let headline = wrap(&document.headline, WIDTH).into_iter().map(|line| styled(Tone::Strong, &line) + "\n");
    let sections = [&document.overview].into_iter().chain(&document.sections).chain(&document.verdict);
    let blocks =
        sections.filter(|section| section.priority != Priority::Detail).flat_map(|section| &section.blocks);
    let parts = [headline.collect(), facts(INDENT, &document.alerts)].into_iter().chain(blocks.map(block));
    parts.filter(|part| !part.is_empty()).map(|part| format!("\n{part}")).collect()
}

fn styled(tone: Tone, text: &str) -> String {
    let style = match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Good => AnsiColor::Green.on_default().bold(),
        Tone::Warning => AnsiColor::Yellow.on_default().bold(),
        Tone::Bad => AnsiColor::Red.on_default().bold(),
    };
    format!("{style}{}{style:#}", printable(text))
}

fn block(block: &Block) -> String {
    match block {
        Block::Facts(all) => facts(INDENT, all),
        Block::Group(title, all) => group(title, all),
        Block::Table(content) => table(content),
        Block::Findings(all) => Vec::from_iter(all.iter().map(finding)).join("\n"),
        Block::Code(text) => text.lines().map(|line| format!("{NESTED}| {}\n", printable(line))).collect(),
        Block::Diagram(content) => diagram(content),
        Block::Chart(_) | Block::Footnote(_) | Block::Collapsed(..) => String::new(),
    }
}

/// Each label, with its values wrapped in the column beside it.
fn facts(indent: &str, facts: &[Fact]) -> String {
    let mut text = String::new();
    for fact in facts {
        let values = if fact.is_inline { &[fact.values.join("   ")] } else { &fact.values[..] };
        let mut label = format!("{indent}{} ", printable(&fact.label));
        for line in values.iter().flat_map(|value| wrap(value, WIDTH - VALUE_COLUMN)) {
            text += &format!("{:VALUE_COLUMN$}{}\n", std::mem::take(&mut label), styled(fact.tone, &line));
        }
    }
    text
}

fn group(title: &str, content: &[Fact]) -> String {
    format!("{INDENT}{}\n{}", styled(Tone::Strong, title), facts(NESTED, content))
}

fn finding(finding: &Finding) -> String {
    let Finding { name, evidence, advice, .. } = finding;
    if finding.is_minor {
        return facts(INDENT, &[Fact::new("Note", evidence.clone())]);
    }
    group(name, &[Fact::new("Evidence", evidence.clone()), Fact::new("Advice", advice.clone())])
}

fn diagram(diagram: &Diagram) -> String {
    if diagram.tier_count() == 1 {
        let (label, summary) = &diagram.summary;
        let scope = diagram.scope.as_ref().map_or(String::new(), |scope| format!("in {scope}, "));
        return facts(INDENT, &[Fact::new(label, scope + summary)]);
    }
    let piece = |(role, text): &(Role, String)| {
        let style = match role {
            Role::Plain => Style::new(),
            Role::Heading => Style::new().bold(),
            Role::Branch => Style::new().dimmed(),
            Role::Bar => AnsiColor::Cyan.on_default(),
            Role::Limit => AnsiColor::Yellow.on_default().bold(),
        };
        format!("{style}{text}{style:#}")
    };
    let lines = tree::lines(diagram, tree::WIDTH, MAIN_TIERS);
    lines.iter().map(|line| format!("{INDENT}{}\n", String::from_iter(line.iter().map(piece)))).collect()
}

fn table(table: &Table) -> String {
    let rows = table.row_count().min(table.main_rows);
    let columns: Vec<(&Column, Vec<String>)> = table
        .columns
        .iter()
        .filter(|column| !column.is_detail)
        .map(|each| (each, aligned(each, rows)))
        .collect();
    let mut text = String::new();
    for line in 0..=rows {
        let cells = columns.iter().map(|(column, cells)| match line.checked_sub(1) {
            Some(row) => styled(column.tone(row), &cells[line]),
            None => cells[line].clone(),
        });
        let cells = format!("{INDENT}{}", Vec::from_iter(cells).join("  "));
        text += &if line == 0 { styled(Tone::Strong, cells.trim_end()) } else { cells.trim_end().to_owned() };
        text.push('\n');
    }
    if let more @ 1.. = table.row_count() - rows {
        text += &format!("{INDENT}and {} more, in --html and --json\n", show::count(more as u64));
    }
    text
}

/// The heading and the first `rows` cells, padded to one width.
fn aligned(column: &Column, rows: usize) -> Vec<String> {
    let clipped = |text: &str| match text.char_indices().nth(column.main_chars) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    };
    let cells = (0..rows).map(|row| column.cell(row, "-"));
    let texts: Vec<String> = [column.heading.as_str()].into_iter().chain(cells).map(clipped).collect();
    let width = texts.iter().map(|text| text.width()).max().unwrap_or(0);
    let pad = |text: String| {
        let padding = " ".repeat(width - text.width());
        if column.is_numeric { padding + &text } else { text + &padding }
    };
    texts.into_iter().map(pad).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Section;

    #[test]
    fn a_table_is_aligned_and_its_detail_is_left_out() {
        let rows = [("漢字", Some("1")), ("a long name", None), ("third", Some("3"))];
        let columns = [
            Column::text("Name", &rows, |row| Some(row.0.to_owned())).clipped(6),
            Column::text("Hidden", &rows, |row| Some(row.0.to_owned())).detail(),
            Column::numeric("Count", &rows, |row| row.1.map(str::to_owned)),
        ];
        let text = block(&Block::long_table(columns, 2).unwrap());
        let lines: Vec<&str> = text.lines().skip(1).collect();
        assert_eq!(lines, ["  漢字         1", "  a long…      -", "  and 1 more, in --html and --json"]);
    }

    #[test]
    fn no_text_can_control_the_terminal() {
        let hostile = || "\x1b]0;title\x07\n".to_owned();
        let blocks = [
            Block::group(hostile(), [Fact::new(&hostile(), hostile())]),
            Block::table([Column::text(&hostile(), &[()], |()| Some(hostile()))]),
            Block::code(hostile()),
        ];
        let document = Document {
            heading: vec![hostile()],
            headline: hostile(),
            overview: Section::new("", blocks),
            ..Document::default()
        };
        let text = whole(&document);
        assert!(text.matches("\\u{1b}]0;title").count() == 8 && !text.contains('\x07'), "{text}");
    }
}
