//! Suggestions for a mistyped word.

const MIN_SIMILARITY: f64 = 0.8;

/// The known word that this one resembles.
pub fn closest<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let similarity = |known: &str| strsim::jaro(&word.to_lowercase(), known);
    let best = known.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)))?;
    (similarity(best) > MIN_SIMILARITY).then_some(best)
}

/// The remedy for an unknown word: the known one that it resembles, or else all of them.
pub fn nearest(word: &str, known: &[&str]) -> String {
    match closest(word, known) {
        Some(best) => format!("did you mean {best}?"),
        None => format!("use one of {}", known.join(", ")),
    }
}
