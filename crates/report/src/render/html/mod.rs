//! A document as one HTML file that loads nothing from the network.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::document::{Block, Document, Fact, Finding, Table, Tile, Tone};
use crate::escape::printable_lines;

/// Each chart is laid out for a phone, a tablet and a desktop, and the style sheet shows one. Shrinking one drawing
/// would shrink its text too.
const CHART_WIDTHS: [f64; 3] = [340.0, 580.0, 860.0];
/// The browser then refuses any request, whatever found its way into the page.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; \
                      base-uri 'none'; form-action 'none'";
/// Without one, a browser asks the server for it.
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' fill='none' \
                    stroke='%230b72b9' stroke-width='3'%3E%3Ccircle cx='12' cy='12' r='7.5'/%3E%3Cpath d='M0 12h24'/%3E%3C/svg%3E";

pub fn page(document: &Document) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="generator" content={ "plimsoll " (document.version) };
                title { (document.headline) }
                link rel="icon" href=(ICON);
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(include_str!("chart.css"))) }
            }
            body {
                main {
                    (header(document))
                    @for section in document.page_sections() {
                        section {
                            @if !section.title.is_empty() { h2 { (section.title) } }
                            @for each in &section.blocks { (block(each)) }
                        }
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    printable_lines(&page.0)
}

fn class(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Plain => None,
        Tone::Strong => Some("strong"),
        Tone::Good => Some("good"),
        Tone::Warning => Some("warning"),
        Tone::Bad => Some("bad"),
    }
}

fn header(document: &Document) -> Markup {
    html! {
        header {
            p.masthead {
                svg viewBox="0 0 24 24" aria-hidden="true" { circle cx="12" cy="12" r="7.5" {} path d="M0 12h24" {} }
                b { "plimsoll" } " " span { (document.kind) } " "
                @if let Some(date) = document.date() { span.date { (date) } }
            }
            h1 { (document.headline) }
            p.subject { (document.heading.join(" · ")) }
            ul.alerts {
                @for alert in document.badges.iter().chain(&document.alerts) {
                    li class=[class(alert.tone)] { b { (alert.label) } " " span { (values(alert)) } }
                }
            }
            @if document.tiles.iter().any(|tile| tile.value.is_some()) {
                dl.tiles { @for each in &document.tiles { (tile(each)) } }
            }
        }
    }
}

fn tile(tile: &Tile) -> Markup {
    html! {
        div class=[class(tile.tone)] {
            dt { (tile.label) }
            @match &tile.value {
                Some(value) => { dd.value { (value) } dd { (tile.note) } }
                None => { dd.value.none { "–" } dd { "not measured" } }
            }
        }
    }
}

fn block(content: &Block) -> Markup {
    html! {
        @match content {
            Block::Chart(chart) => (figure(&chart.title, &chart.note, chart.tooltips(), |width| chart.draw(width))),
            Block::Diagram(diagram) => {
                (figure(&diagram.full_title(), &diagram.note, diagram.tooltips(), |width| diagram.draw(width)))
            },
            Block::Table(rows) => (table(rows)),
            Block::Facts(all) => (facts(all)),
            Block::Group(title, all) => div.group { h3 { (title) } (facts(all)) },
            Block::Findings(all) => @for each in all { (finding(each)) },
            Block::Footnote(text) => p.footnote { (text) },
            Block::Code(text) => (code(text)),
            Block::Collapsed(title, blocks) => details { summary { (title) } @for each in blocks { (block(each)) } },
        }
    }
}

fn values(fact: &Fact) -> String {
    fact.values.join(if fact.is_inline { " · " } else { "\n" })
}

fn facts(facts: &[Fact]) -> Markup {
    html! { dl.facts { @for fact in facts { dt { (fact.label) } dd class=[class(fact.tone)] { (values(fact)) } } } }
}

/// An option is kept whole, since a browser would break a line after its hyphen.
fn code(text: &str) -> Markup {
    html! {
        pre { code {
            @for (index, word) in text.split(' ').enumerate() {
                @if index > 0 { " " }
                @if word.starts_with('-') && !word.contains('\n') { span { (word) } } @else { (word) }
            }
        } }
    }
}

fn figure(title: &str, note: &str, tooltips: serde_json::Value, draw: impl Fn(f64) -> Markup) -> Markup {
    // Only `<` could end the element that holds the tooltips, and in JSON it occurs only within strings.
    let tooltips = tooltips.to_string().replace('<', "\\u003c");
    html! {
        figure {
            figcaption { h3 { (title) } @if !note.is_empty() { p { (note) } } }
            div.drawing { @for width in CHART_WIDTHS { (draw(width)) } }
            script type="application/json" { (PreEscaped(tooltips)) }
        }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr { @for column in &table.columns { th.number[column.is_numeric] scope="col" { (column.heading) } } } }
                tbody {
                    @for row in 0..table.row_count() {
                        tr {
                            @for column in &table.columns {
                                @let kind = if column.is_numeric { "number" } else { "text" };
                                td class={ (kind) @if let Some(tone) = class(column.tone(row)) { " " (tone) } } { (column.cell(row, "–")) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        article class=[class(finding.tone)] {
            h3 { (finding.title) " " code { (finding.name) } }
            p { (finding.evidence) }
            @if !finding.advice.is_empty() { p.advice { b { "Advice" } " " (finding.advice) } }
        }
    }
}
