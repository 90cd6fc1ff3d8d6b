//! Times, rates and counts as people type them.

use std::time::Duration;

use crate::Invalid;

/// The longest time accepted anywhere. Sums of such times still fit in 64 bits of nanoseconds.
pub const LONGEST_TIME: Duration = Duration::from_secs(366 * 86_400);
/// The highest rate accepted, in requests per second.
pub const HIGHEST_RATE: f64 = 1e9;
/// The largest count accepted. Every count up to it is exact as a JSON number.
pub const LARGEST_COUNT: u64 = 1_000_000_000_000_000;

/// Reads `30`, `1.5s`, `250ms`, `2m` or `1h30m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, Invalid> {
    let unreadable =
        || Invalid::new(format!("{text:?} is not a time"), "write it like 30s, 250ms, 5m or 1h30m");
    let (first, unit) = leading_number(text).ok_or_else(unreadable)?;
    let seconds = if unit.is_empty() { first } else { sum_of_times(text).ok_or_else(unreadable)? };
    if seconds > LONGEST_TIME.as_secs_f64() {
        return Err(Invalid::new(format!("{text:?} is too long"), "the limit is 366 days"));
    }
    Ok(Duration::from_nanos((seconds * 1e9).round() as u64))
}

/// As [`duration`], where zero would mean nothing.
pub fn positive_duration(text: &str) -> Result<Duration, Invalid> {
    match duration(text)? {
        Duration::ZERO => Err(Invalid::new("the time is zero", "give a time such as 10s")),
        time => Ok(time),
    }
}

/// Reads `500`, `0.5`, `20k`, `200/s` or `30/min`, as requests per second. Zero is allowed.
pub fn rate(text: &str) -> Result<f64, Invalid> {
    let unreadable =
        || Invalid::new(format!("{text:?} is not a rate"), "write it like 500, 0.5, 20k or 30/min");
    let (amount, period) = text.split_once('/').unwrap_or((text, "s"));
    let period = unit_seconds(period.trim()).or_else(|| sum_of_times(period));
    let period = period.filter(|seconds| *seconds > 0.0).ok_or_else(unreadable)?;
    let per_second = scaled_number(amount).ok_or_else(unreadable)? / period;
    if per_second > HIGHEST_RATE || per_second.is_nan() {
        return Err(Invalid::new(format!("{text:?} is too high a rate"), "the limit is 1000M per second"));
    }
    Ok(per_second)
}

/// As [`rate`], where zero would mean nothing.
pub fn positive_rate(text: &str) -> Result<f64, Invalid> {
    match rate(text)? {
        0.0 => Err(Invalid::new("a rate of zero sends nothing", "give a rate such as 100 or 30/min")),
        per_second => Ok(per_second),
    }
}

/// Reads `64`, `10k`, `1.2M` or `100_000`. Zero is allowed.
pub fn count(text: &str) -> Result<u64, Invalid> {
    let number =
        scaled_number(text).filter(|number| (number - number.round()).abs() < 1e-6).ok_or_else(|| {
            Invalid::new(format!("{text:?} is not a whole number"), "write it like 64, 10k or 2M")
        })?;
    if number > LARGEST_COUNT as f64 {
        return Err(Invalid::new(format!("{text:?} is too large"), "the limit is 10^15"));
    }
    Ok(number.round() as u64)
}

/// As [`count`], from 1 to `max`.
pub fn count_up_to(text: &str, max: u64) -> Result<u64, Invalid> {
    match count(text)? {
        number if (1..=max).contains(&number) => Ok(number),
        number => Err(Invalid::new(format!("{number} is out of range"), format!("give 1 to {max}"))),
    }
}

/// Splits `1.5 rest` into the number and the rest. Signs and exponents are not part of a number here.
pub(crate) fn leading_number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '_').unwrap_or(text.len());
    let number = text[..end].replace('_', "").parse().ok()?;
    Some((number, text[end..].trim_start()))
}

fn scaled_number(text: &str) -> Option<f64> {
    // A small `m` is refused: beside times it reads as minutes.
    match leading_number(text)? {
        (number, "") => Some(number),
        (number, "k" | "K") => Some(number * 1e3),
        (number, "M") => Some(number * 1e6),
        _ => None,
    }
}

fn sum_of_times(mut text: &str) -> Option<f64> {
    let mut seconds = 0.0;
    loop {
        let (number, rest) = leading_number(text)?;
        let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        seconds += number * unit_seconds(unit)?;
        if rest.is_empty() {
            return Some(seconds);
        }
        text = rest;
    }
}

fn unit_seconds(unit: &str) -> Option<f64> {
    Some(match unit.to_lowercase().as_str() {
        "us" | "µs" | "μs" => 1e-6,
        "ms" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => 3_600.0,
        "d" | "day" | "days" => 86_400.0,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_times() {
        for (text, millis) in [
            ("30", 30_000),
            ("1.5s", 1_500),
            ("250ms", 250),
            ("1m30s", 90_000),
            (" 2 min ", 120_000),
            ("1M", 60_000),
        ] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn reads_rates_and_counts() {
        for (text, expected) in
            [("500", 500.0), ("0.5", 0.5), ("20k", 20e3), ("30/min", 0.5), ("5/100ms", 50.0)]
        {
            assert_eq!(rate(text), Ok(expected), "{text}");
        }
        for (text, expected) in [("64", 64), ("1.1k", 1_100), ("1.2M", 1_200_000), ("100_000", 100_000)] {
            assert_eq!(count(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_unclear_or_out_of_range() {
        for text in ["", "s", "-1s", "10x", "1m30", "1,5s", "nan", "inf", "1e3", "400d", "1..2"] {
            assert!(duration(text).is_err(), "{text}");
        }
        for text in ["", "fast", "-5", "5m", "1,000", "10/", "10/0s", "2000M"] {
            assert!(rate(text).is_err(), "{text}");
        }
        for text in ["", "1.5", "-1", "1,000", "99999999999999999999"] {
            assert!(count(text).is_err(), "{text}");
        }
        assert!(positive_rate("0").is_err() && positive_duration("0s").is_err());
        assert!(count_up_to("0", 9).is_err() && count_up_to("10", 9).is_err());
    }

    proptest! {
        #[test]
        fn any_text_is_refused_or_in_range(text in r"([0-9]{1,20}|9{310}|[._/ -]|ms|µs|s|m|h|d|k|M|e|İ){0,6}") {
            prop_assert!(duration(&text).ok().is_none_or(|time| time <= LONGEST_TIME));
            prop_assert!(rate(&text).ok().is_none_or(|rate| (0.0..=HIGHEST_RATE).contains(&rate)));
            prop_assert!(count(&text).ok().is_none_or(|count| count <= LARGEST_COUNT));
        }

        #[test]
        fn the_parts_of_a_time_add_up(hours in 0..99_u64, minutes in 0..99_u64, millis in 0..99_999_u64) {
            let expected = Duration::from_millis((hours * 60 + minutes) * 60_000 + millis);
            prop_assert_eq!(duration(&format!("{hours}h{minutes}m {millis}ms")), Ok(expected));
        }
    }
}
