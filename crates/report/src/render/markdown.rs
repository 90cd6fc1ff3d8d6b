//! A document for a pull request: the page without its charts, and with the details collapsed.

use plimsoll_model::show::printable;

use super::tree;
use crate::document::{Block, Document, Fact, Finding, Priority, Section, Table, Tile, Tone};
use crate::escape::printable_lines;

pub fn page(document: &Document) -> String {
    let about = document.heading.iter().cloned().chain([document.kind.to_lowercase()]).chain(document.date());
    let mut parts = vec![
        format!("### {}", escaped(&document.headline)),
        escaped(&Vec::from_iter(about).join(" · ")),
        lines(document.badges.iter().chain(&document.alerts).map(fact)),
        tiles(&document.tiles),
    ];
    let (main, collapsed): (Vec<&Section>, _) =
        document.page_sections().partition(|section| section.priority == Priority::Main);
    for section in main {
        let body = blocks(&section.blocks);
        let is_titled = !body.is_empty() && !section.title.is_empty();
        parts.extend([if is_titled { format!("#### {}", section.title) } else { String::new() }, body]);
    }
    for section in collapsed {
        let body = blocks(&section.blocks);
        if !body.is_empty() {
            parts.push(format!("<details><summary>{}</summary>\n\n{body}\n\n</details>", section.title));
        }
    }
    paragraphs(parts) + "\n"
}

fn fact(fact: &Fact) -> String {
    let values = fact.values.join(if fact.is_inline { " · " } else { "; " });
    format!("- {}**{}**: {}", sign(fact.tone), escaped(&fact.label), escaped(&values))
}

fn sign(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain | Tone::Strong => "",
        Tone::Good => "✅ ",
        Tone::Warning => "⚠️ ",
        Tone::Bad => "❌ ",
    }
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(lines).join("\n")
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn row(cells: impl Iterator<Item = String>) -> String {
    format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
}

fn tiles(all: &[Tile]) -> String {
    let tiles = || all.iter().filter_map(|tile| Some((tile, tile.value.as_ref()?)));
    if tiles().next().is_none() {
        return String::new();
    }
    lines([
        row(tiles().map(|(tile, _)| escaped(&tile.label))),
        row(tiles().map(|_| "---".to_owned())),
        row(tiles().map(|(_, value)| format!("**{}**", escaped(value)))),
        row(tiles().map(|(tile, _)| escaped(&tile.note))),
    ])
}

fn blocks(contents: &[Block]) -> String {
    paragraphs(contents.iter().map(|block| match block {
        Block::Chart(_) => String::new(),
        Block::Table(rows) => table(rows),
        Block::Facts(facts) => lines(facts.iter().map(fact)),
        Block::Group(title, facts) => {
            format!("##### {}\n\n{}", escaped(title), lines(facts.iter().map(fact)))
        }
        Block::Findings(findings) => lines(findings.iter().map(finding)),
        Block::Footnote(text) => escaped(text),
        Block::Code(text) => code(text),
        Block::Diagram(diagram) => {
            code(&lines(tree::lines(diagram, tree::WIDTH, usize::MAX).iter().map(tree::plain)))
        }
        Block::Collapsed(title, inner) => match blocks(inner) {
            body if body.is_empty() => body,
            body => format!("##### {}\n\n{body}", escaped(title)),
        },
    }))
}

fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}{fence}", printable_lines(text))
}

fn table(table: &Table) -> String {
    let columns = || table.columns.iter();
    let head = [
        row(columns().map(|column| escaped(&column.heading))),
        row(columns().map(|column| if column.is_numeric { "--:" } else { "---" }.to_owned())),
    ];
    let body = (0..table.row_count()).map(|at| {
        row(columns().map(|column| match escaped(column.cell(at, "–")) {
            text if column.tone(at) == Tone::Bad && !text.is_empty() => format!("**{text}**"),
            text => text,
        }))
    });
    lines(head.into_iter().chain(body))
}

fn finding(finding: &Finding) -> String {
    let [title, name, evidence, advice] =
        [&finding.title, &finding.name, &finding.evidence, &finding.advice].map(|text| escaped(text));
    let advice = if advice.is_empty() { advice } else { format!("\\\n  *Advice:* {advice}") };
    format!("- **{title}** · {name}: {evidence}{advice}")
}

/// Text that stays text: no markup, no link, and no mention of a person or an issue.
fn escaped(text: &str) -> String {
    let words: Vec<String> = printable(text.trim()).split(' ').map(escaped_word).collect();
    let line = words.join(" ");
    // At the start of a line these would begin a list or a rule.
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let (number, rest) = line.split_at(digits);
    let begins_block = if digits == 0 {
        rest.starts_with(['-', '+', '='])
    } else {
        matches!(rest.split(' ').next(), Some("." | ")"))
    };
    if begins_block { format!("{number}\\{rest}") } else { line }
}

fn escaped_word(word: &str) -> String {
    let (core, end) = word.split_at(word.trim_end_matches(['.', ',', ';', ':']).len());
    let would_link = core.contains("://") || core.contains("www.") || core.contains(['@', '#']);
    if would_link && !core.contains(['`', '<', '\\', '|']) {
        return format!("`{core}`{end}");
    }
    let mut safe = String::new();
    let mut chars = word.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            // Before a digit or a space it begins no tag, so a requirement reads as it was written.
            '<' if !would_link && chars.peek().is_none_or(|next| next.is_ascii_digit() || *next == '=') => {
                safe.push(c)
            }
            '<' => safe += "&lt;",
            '>' if safe.is_empty() => safe += "&gt;",
            // GitHub and GitLab look for these in the rendered text, where only a zero-width space stops them.
            '@' | '#' | ':' | '.' if would_link => {
                safe.extend(['\\', c].into_iter().chain("&#8203;".chars()))
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '&' | '~' | '$' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn ordinary_text_is_left_readable() {
        assert_eq!(
            escaped("p99<200ms, rate>10 at http://a.test/x_y."),
            "p99<200ms, rate>10 at `http://a.test/x_y`."
        );
    }

    #[test]
    fn any_text_renders_as_itself() {
        let pieces = [
            "<b>", "<", ">", "`", "*", "_", "[a](b)", "![", "|", "&amp;", "\\", "#", "- ", "1. ", "=", "~~",
            "$", "@a", "http://a", "a", "1", " ", ".", "<!--", "+",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            let text: String =
                (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let (source, mut shown) = (escaped(&text), String::new());
            for event in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH) {
                match event {
                    Event::Text(text) | Event::Code(text) => shown += &text,
                    Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    markup => panic!("{text:?}, written {source:?}, became {markup:?}"),
                }
            }
            assert_eq!(shown.replace('\u{200b}', ""), text.trim(), "written {source:?}");
        }
    }
}
