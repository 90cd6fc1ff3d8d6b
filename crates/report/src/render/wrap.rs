//! Breaks text into lines.

use plimsoll_model::show::printable;

/// The text is escaped. URLs, paths and options stay whole.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let options =
        textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(Into::into).collect()
}
