//! Formats numbers and untrusted text for people. Findings and reports share these functions, so that they agree.

/// `1234567` as `1,234,567`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 request`, `2,000 requests`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Three significant digits, or all of the whole part: `0.5`, `12.3`, `48,211`.
pub fn number(value: f64) -> String {
    if value >= 99.95 {
        return count(value.round() as u64);
    }
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).min(9.0) as usize } else { 1 };
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// A time given in milliseconds, in the unit that suits it: `85 µs`, `1.2 ms`, `2.5 s`.
pub fn millis(ms: f64) -> String {
    match ms {
        ..0.9995 => format!("{} µs", number(ms * 1e3)),
        ..999.5 => format!("{} ms", number(ms)),
        _ => format!("{} s", number(ms / 1e3)),
    }
}

/// A time given in seconds, in the unit that suits it.
pub fn seconds(seconds: f64) -> String {
    millis(seconds * 1e3)
}

/// A fraction as a percentage. It never rounds to 0% or to 100%. For CPU, 1 is one core, so it may be above 100%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent > 0.0 && percent < 0.01 => "<0.01%".to_owned(),
        percent if percent > 99.9 && percent < 100.0 => ">99.9%".to_owned(),
        percent if (10.0..99.0).contains(&percent) => format!("{percent:.0}%"),
        percent if (1.0..10.0).contains(&percent) => format!("{}%", number((percent * 10.0).round() / 10.0)),
        percent if percent < 1.0 => format!("{}%", number((percent * 100.0).round() / 100.0)),
        percent => format!("{}%", number(percent)),
    }
}

/// A size in decimal units: `512 B`, `7.76 kB`, `1.2 GB`.
pub fn bytes(bytes: f64) -> String {
    let mut value = bytes;
    for unit in ["B", "kB", "MB", "GB"] {
        if value < 999.5 {
            return format!("{} {unit}", number(value));
        }
        value /= 1e3;
    }
    format!("{} TB", number(value))
}

/// Only for our own text: a program's name keeps its case.
pub fn capitalised(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_uppercase().chain(chars).collect()).unwrap_or_default()
}

/// Text from a user or a server, made safe for one line of a terminal: control characters and those that
/// reorder text are written as escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let shown = [0.0, 0.5, 0.01234, 9.999, 12.34, 99.96, 100.0, 48_211.4].map(number);
        assert_eq!(shown, ["0", "0.5", "0.0123", "10", "12.3", "100", "100", "48,211"]);
    }

    #[test]
    fn times_and_sizes_choose_their_unit() {
        assert_eq!([0.085, 0.9999, 1.2, 2_500.0].map(millis), ["85 µs", "1 ms", "1.2 ms", "2.5 s"]);
        assert_eq!([512.0, 7_760.0, 1.2e9].map(bytes), ["512 B", "7.76 kB", "1.2 GB"]);
    }

    #[test]
    fn a_fraction_is_never_rounded_to_none_or_all() {
        let shown = [0.0, 1e-6, 0.0012, 0.034, 0.46, 0.996, 0.99999, 1.0].map(percent);
        assert_eq!(shown, ["0%", "<0.01%", "0.12%", "3.4%", "46%", "99.6%", ">99.9%", "100%"]);
    }

    #[test]
    fn control_characters_are_escaped() {
        assert_eq!(printable("a\x1b[2J\r\né\u{202e}"), "a\\u{1b}[2J\\r\\né\\u{202e}");
    }
}
