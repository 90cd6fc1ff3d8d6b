//! The SVG primitives that charts are drawn with.

use std::fmt::Write as _;

use maud::{Markup, PreEscaped, html};
use unicode_width::UnicodeWidthChar as _;

use super::colour::Colour;

pub(super) const LINE_HEIGHT: f64 = 18.0;
const SWATCH_WIDTH: f64 = 19.0;
const KEY_GAP: f64 = 12.0;

pub(super) type Point = (f64, f64);

#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

/// How a series looks in a legend.
#[derive(Clone, Copy)]
pub(super) enum Swatch {
    Line,
    Dashed,
    Block,
    Dot,
    Cross,
}

/// It grows downwards: the caller increases `height` as it draws.
pub(super) struct Canvas {
    pub width: f64,
    pub height: f64,
    /// The x of each point of a plot.
    pub xs: Vec<f64>,
    /// The top and the bottom of a plot's panels.
    pub y_range: (f64, f64),
    /// The left and the right of an axis of time.
    pub ends: Option<(f64, f64)>,
    body: String,
}

/// A generous guess, since the reader's font is not known.
pub(super) fn text_width(text: &str) -> f64 {
    let width = |c: char| match c {
        'i' | 'j' | 'l' | ' ' | '.' | ',' | ':' | '’' => 3.6,
        'f' | 'r' | 't' | '/' | '-' | '(' | ')' => 4.9,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 11.0,
        'A'..='Z' => 8.4,
        _ => 7.4 * c.width().unwrap_or(1) as f64,
    };
    text.chars().map(width).sum()
}

/// Cuts out the middle of a text that is too wide: URLs and variants mostly differ at their ends.
pub(super) fn shortened(text: &str, room: f64) -> String {
    if text_width(text) <= room {
        return text.to_owned();
    }
    let chars: Vec<char> = text.chars().collect();
    let kept = ((chars.len() as f64 * room / text_width(text)) as usize).saturating_sub(1);
    let (head, tail) = (&chars[..kept / 3], &chars[chars.len() - (kept - kept / 3)..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

/// A tenth of a pixel is finer than any screen.
fn px(value: f64) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}

impl Canvas {
    pub fn new(width: f64) -> Self {
        Self { width, height: 0.0, xs: Vec::new(), y_range: (0.0, 0.0), ends: None, body: String::new() }
    }

    fn add(&mut self, markup: Markup) {
        self.body += &markup.0;
    }

    pub fn text(&mut self, class: &str, (x, y): Point, anchor: Anchor, text: &str) {
        let anchor = match anchor {
            Anchor::Start => None,
            Anchor::Middle => Some("middle"),
            Anchor::End => Some("end"),
        };
        self.add(html! { text class=(class) x=(px(x)) y=(px(y)) text-anchor=[anchor] { (text) } });
    }

    /// Two texts on one line, each in a style of its own.
    pub fn text_pair(&mut self, (x, y): Point, first: (&str, &str), second: (&str, &str)) {
        self.add(html! {
            text class=(first.0) x=(px(x)) y=(px(y)) {
                (first.1)
                @if !second.1.is_empty() { " " tspan class=(second.0) dx="4" { (second.1) } }
            }
        });
    }

    /// One path through the points of each stroke.
    pub fn path<S: AsRef<[Point]>>(&mut self, class: &str, strokes: impl IntoIterator<Item = S>) {
        let mut path = String::new();
        for stroke in strokes {
            for (index, (x, y)) in stroke.as_ref().iter().enumerate() {
                let _ = write!(path, "{}{},{}", if index == 0 { 'M' } else { ' ' }, px(*x), px(*y));
            }
        }
        if !path.is_empty() {
            self.add(html! { path class=(class) d=(path) {} });
        }
    }

    pub fn line(&mut self, class: &str, from: Point, to: Point) {
        self.path(class, [[from, to]]);
    }

    pub fn rect(&mut self, class: &str, top_left: Point, bottom_right: Point) {
        self.rounded_rect(class, top_left, bottom_right, 2.0);
    }

    pub fn rounded_rect(&mut self, class: &str, (left, top): Point, (right, bottom): Point, radius: f64) {
        let (width, height) = (px((right - left).max(0.0)), px((bottom - top).max(0.0)));
        self.add(
            html! { rect class=(class) x=(px(left)) y=(px(top)) width=(width) height=(height) rx=(px(radius)) {} },
        );
    }

    pub fn dot(&mut self, class: &str, (x, y): Point, radius: f64) {
        self.add(html! { circle class=(class) cx=(px(x)) cy=(px(y)) r=(px(radius)) {} });
    }

    pub fn cross(&mut self, colour: Colour, (x, y): Point) {
        let arms = [[(x - 4.0, y - 4.0), (x + 4.0, y + 4.0)], [(x - 4.0, y + 4.0), (x + 4.0, y - 4.0)]];
        self.path(&format!("line {}", colour.class()), arms);
    }

    /// Writes a heading and a legend: on one line if they fit, and else on as many as it takes.
    pub fn heading(&mut self, title: &str, note: &str, keys: &[(Colour, Swatch, &str)]) {
        let names: Vec<String> = keys.iter().map(|key| shortened(key.2, self.width - SWATCH_WIDTH)).collect();
        let width_of = |name: &String| SWATCH_WIDTH + text_width(name) + KEY_GAP;
        let legend = names.iter().map(width_of).sum::<f64>() - KEY_GAP;
        let mut x = 0.0;
        if !title.is_empty() {
            self.text_pair((0.0, self.height + 12.0), ("heading", title), ("faint", note));
            let fits = text_width(title) * 1.1 + text_width(note) + 24.0 + legend <= self.width;
            x = if fits { self.width - legend } else { self.width };
        } else if keys.is_empty() {
            return;
        }
        for ((colour, swatch, _), name) in keys.iter().zip(&names) {
            if x > 0.0 && x + width_of(name) - KEY_GAP > self.width + 0.5 {
                (x, self.height) = (0.0, self.height + LINE_HEIGHT);
            }
            let (y, class) = (self.height + 8.0, |shape| format!("{shape} {}", colour.class()));
            match swatch {
                Swatch::Line => self.line(&class("line"), (x + 1.0, y), (x + 14.0, y)),
                Swatch::Dashed => self.line(&class("line dashed"), (x, y), (x + 14.0, y)),
                Swatch::Block => self.rect(&class("solid"), (x + 4.0, y - 5.0), (x + 14.0, y + 5.0)),
                Swatch::Dot => self.dot(&class("dot"), (x + 9.0, y), 5.0),
                Swatch::Cross => self.cross(*colour, (x + 9.0, y)),
            }
            self.text("key", (x + SWATCH_WIDTH, y + 4.0), Anchor::Start, name);
            x += width_of(name);
        }
        self.height += LINE_HEIGHT;
    }

    /// Writes labels along a horizontal axis, leaving out any that would touch the one before.
    pub fn axis_labels(&mut self, labels: impl IntoIterator<Item = (f64, String)>) {
        let mut free_from = f64::MIN;
        for (x, label) in labels {
            let half = text_width(&label) / 2.0;
            let centre = x.min(self.width - half).max(half);
            if centre - half >= free_from {
                self.line("axis", (x, self.height), (x, self.height + 4.0));
                self.text("tick", (centre, self.height + 17.0), Anchor::Middle, &label);
                free_from = centre + half + 6.0;
            }
        }
        self.height += 22.0;
    }

    pub fn finish(self, title: &str) -> Markup {
        let xs = self.xs.iter().map(|x| px(*x)).collect::<Vec<_>>().join(" ");
        let xs = Some(xs).filter(|xs| !xs.is_empty());
        let y_range = xs.is_some().then(|| format!("{} {}", px(self.y_range.0), px(self.y_range.1)));
        html! {
            svg class={ "chart w" (self.width) } viewBox={ "0 0 " (self.width) " " (self.height.ceil()) }
                role="img" aria-label=(title) data-xs=[xs] data-y-range=[y_range] { (PreEscaped(self.body)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_both_its_ends() {
        let short = shortened("http://127.0.0.1:8080/variant-b", 140.0);
        assert!(
            short.starts_with("http") && short.ends_with("/variant-b") && text_width(&short) < 145.0,
            "{short}"
        );
        assert_eq!(shortened("nginx", 140.0), "nginx");
        assert_eq!(shortened("nginx", -3.0), "…");
    }
}
