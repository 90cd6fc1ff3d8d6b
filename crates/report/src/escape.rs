//! The last defence against control characters in a file.

/// Escapes the control characters of a finished document, except its line ends, and replaces those that XML forbids.
pub fn printable_lines(document: &str) -> String {
    let line =
        |line| plimsoll_model::show::printable(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}") + "\n";
    document.split_terminator('\n').map(line).collect()
}
