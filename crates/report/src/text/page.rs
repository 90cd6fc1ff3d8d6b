//! The layout that all text reports share. Whatever passes through it is made safe for a terminal.

use anstyle::{AnsiColor, Style};
use plimsoll_model::show::printable;

const WIDTH: usize = 100;
const LABEL_WIDTH: usize = 12;

pub(super) const PLAIN: Style = Style::new();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();

#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    pub fn line(&mut self, style: Style, text: &str) {
        self.0 += &format!("{style}{}{style:#}\n", printable(text));
    }

    pub fn gap(&mut self) {
        self.0.push('\n');
    }

    pub fn row(&mut self, label: &str, text: &str) {
        self.styled_row(label, PLAIN, text);
    }

    /// A label, and text that wraps in the column beside it.
    pub fn styled_row(&mut self, label: &str, style: Style, text: &str) {
        let options = textwrap::Options::new(WIDTH - LABEL_WIDTH - 3)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let mut label = printable(label);
        for line in textwrap::wrap(&printable(text), options) {
            self.0 += &format!("  {label:LABEL_WIDTH$} {style}{line}{style:#}\n");
            label.clear();
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}
