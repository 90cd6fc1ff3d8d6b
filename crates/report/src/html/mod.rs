//! A result as one HTML file that asks the network for nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use plimsoll_model::result::SavedResult;

use crate::chart::Chart;
use crate::table::{Table, Tone};
use crate::view::{Block, Note, Tile, View, moment};

/// Each chart is laid out for a phone, a tablet and a desk, and the style sheet shows one. Shrinking one drawing
/// would shrink its text too.
const CHART_WIDTHS: [f64; 3] = [340.0, 580.0, 860.0];
/// The browser then refuses any request, whatever found its way into the page.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; \
                      base-uri 'none'; form-action 'none'";
/// Without one, a browser asks the server for it.
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24' fill='none' \
                    stroke='%230b72b9' stroke-width='3'%3E%3Ccircle cx='12' cy='12' r='7.5'/%3E%3Cpath d='M0 12h24'/%3E%3C/svg%3E";

pub fn html(saved: &SavedResult) -> String {
    let view = View::of(saved);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="generator" content={ "plimsoll " (view.version) };
                title { (view.headline) }
                link rel="icon" href=(ICON);
                style { (PreEscaped(include_str!("page.css"))) (PreEscaped(include_str!("chart.css"))) }
            }
            body {
                main {
                    (opening(&view))
                    @for part in &view.sections {
                        section {
                            @if !part.title.is_empty() { h2 { (part.title) } }
                            @for each in &part.blocks { (block(each)) }
                        }
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    crate::printable_lines(&page.0)
}

fn class(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Plain => None,
        Tone::Good => Some("good"),
        Tone::Warning => Some("warning"),
        Tone::Bad => Some("bad"),
    }
}

fn opening(view: &View) -> Markup {
    html! {
        header {
            p.masthead {
                svg viewBox="0 0 24 24" aria-hidden="true" { circle cx="12" cy="12" r="7.5" {} path d="M0 12h24" {} }
                b { "plimsoll" } " " span { (view.kind) } " "
                @if let Some(when) = view.when.and_then(moment) { span.when { (when) } }
            }
            h1 { (view.headline) }
            p.subject { (view.subject) }
            ul.caveats {
                @for caveat in &view.caveats {
                    li class=[class(caveat.tone)] { b { (caveat.label) } " " span { (caveat.text) } }
                }
            }
            @if view.tiles.iter().any(|tile| tile.figure.is_some()) {
                dl.tiles { @for each in &view.tiles { (tile(each)) } }
            }
        }
    }
}

fn tile(tile: &Tile) -> Markup {
    html! {
        div class=[class(tile.tone)] {
            dt { (tile.label) }
            @match &tile.figure {
                Some(figure) => { dd.figure { (figure) } dd { (tile.note) } }
                None => { dd.figure.none { "–" } dd { "not measured" } }
            }
        }
    }
}

fn block(content: &Block) -> Markup {
    html! {
        @match content {
            Block::Chart(chart) => (figure(chart)),
            Block::Table(rows) => (table(rows)),
            Block::Facts(facts) => dl.facts { @for (name, value) in facts { dt { (name) } dd { (value) } } },
            Block::Notes(notes) => @for each in notes { (note(each)) },
            Block::Text(text) => p.aside { (text) },
            Block::Code(text) => (code(text)),
            Block::Folded(title, blocks) => details { summary { (title) } @for each in blocks { (block(each)) } },
        }
    }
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

fn figure(chart: &Chart) -> Markup {
    // Only `<` could end the element that holds the readings, and in JSON it occurs only within strings.
    let readings = chart.readings().to_string().replace('<', "\\u003c");
    html! {
        figure {
            figcaption { h3 { (chart.title) } @if !chart.note.is_empty() { p { (chart.note) } } }
            div.drawing { @for width in CHART_WIDTHS { (chart.draw(width)) } }
            script type="application/json" { (PreEscaped(readings)) }
        }
    }
}

fn table(table: &Table) -> Markup {
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr { @for column in &table.columns { th.number[column.is_figures] scope="col" { (column.heading) } } } }
                tbody {
                    @for row in table.rows() {
                        tr {
                            @for column in &table.columns {
                                @let kind = if column.is_figures { "number" } else { "words" };
                                td class={ (kind) @if let Some(tone) = class(column.tone(row)) { " " (tone) } } { (column.text(row)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn note(note: &Note) -> Markup {
    html! {
        article class=[class(note.tone)] {
            h3 { (note.title) @for tag in &note.tags { " " code { (tag) } } }
            p { (note.seen) }
            @if !note.next.is_empty() { p.next { b { "Next" } " " (note.next) } }
        }
    }
}
