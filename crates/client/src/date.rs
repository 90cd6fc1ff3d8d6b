//! Dates in headers, by the algorithm of RFC 6265, section 5.1.1, which also reads the three formats of HTTP.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use jiff::civil::{DateTime, datetime};

const MONTHS: [&[u8]; 12] =
    [b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"];

/// Any time zone in the text is ignored, as the RFC says.
pub(super) fn parse(text: &[u8]) -> Option<SystemTime> {
    let is_delimiter =
        |byte: &u8| matches!(byte, b'\t' | b' '..=b'/' | b';'..=b'@' | b'['..=b'`' | b'{'..=b'~');
    let (mut time, mut day, mut month, mut year) = (None, None, None, None);
    for token in text.split(is_delimiter) {
        let is_named = |name: &&[u8]| token.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(name));
        if let (None, Some(found)) = (time, time_of_day(token)) {
            time = Some(found);
        } else if let (None, Some((found, _))) = (day, number(token, 1..=2)) {
            day = Some(found as i8);
        } else if let (None, Some(index)) = (month, MONTHS.iter().position(is_named)) {
            month = Some(index as i8 + 1);
        } else if let (None, Some((found, _))) = (year, number(token, 2..=4)) {
            year = Some(found);
        }
    }
    let year = match year? {
        year @ ..70 => year + 2000,
        year @ 70..100 => year + 1900,
        100..1601 => return None,
        year => year,
    };
    let [hour, minute, second] = time?;
    let date = DateTime::new(year, month?, day?, hour, minute, second, 0).ok()?;
    // Any date before 1970 has expired just the same.
    let seconds = date.duration_since(datetime(1970, 1, 1, 0, 0, 0, 0)).as_secs().max(0);
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds as u64))
}

/// A number of seconds. One that is too large saturates.
pub(super) fn seconds(digits: &[u8]) -> Option<Duration> {
    let push =
        |sum: u32, digit: &u8| Some(sum.saturating_mul(10).saturating_add(char::from(*digit).to_digit(10)?));
    digits.iter().try_fold(0, push).filter(|_| !digits.is_empty()).map(|sum| Duration::from_secs(sum.into()))
}

/// The number that the token begins with, if it has that many digits, and what follows it.
fn number(token: &[u8], digits: RangeInclusive<usize>) -> Option<(i16, &[u8])> {
    let (start, rest) = token.split_at(token.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let value = || start.iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'));
    digits.contains(&start.len()).then(|| (value(), rest))
}

fn time_of_day(token: &[u8]) -> Option<[i8; 3]> {
    let (hour, rest) = number(token, 1..=2)?;
    let (minute, rest) = number(rest.strip_prefix(b":")?, 1..=2)?;
    let (second, _) = number(rest.strip_prefix(b":")?, 1..=2)?;
    Some([hour, minute, second].map(|field| field as i8))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn unix_time(text: &str) -> Option<u64> {
        parse(text.as_bytes()).map(|time| time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs())
    }

    #[test]
    fn the_fields_may_come_in_any_order_and_among_anything() {
        for text in [
            "Sun, 09 Sep 2001 01:46:40 GMT",
            "Sunday, 09-Sep-01 01:46:40 UTC",
            "Sun Sep  9 01:46:40 2001",
            "Sun Sep 09 2001 01:46:40 GMT+0200 (Central European Summer Time)",
            "\"1:46:40pm 2001 SEPTEMBER 9th\"",
            "dim., 9/sept./2001 01:46:40.123",
        ] {
            assert_eq!(unix_time(text), Some(1_000_000_000), "{text}");
        }
    }

    #[test]
    fn years_run_from_1601_to_9999_and_short_ones_turn_at_70() {
        assert_eq!(unix_time("1 Jan 70 0:0:1"), Some(1));
        assert_eq!(unix_time("1 Jan 69 0:0:0"), unix_time("1 Jan 2069 0:0:0"));
        assert_eq!(unix_time("1 Jan 1601 0:0:0"), Some(0));
        assert_eq!(unix_time("Fri, 31 Dec 9999 23:59:59 GMT"), Some(253_402_300_799));
    }

    #[test]
    fn a_field_that_is_missing_or_out_of_range_makes_no_date() {
        for text in [
            "0",
            "9 Sep 2001",
            "9 Sep 2001 01:46",
            "2001-09-09T01:46:40Z",
            "31 Sep 2001 01:46:40",
            "9 Sep 1600 01:46:40",
            "9 Sep 20011 01:46:40",
            "9 Sep 2001 24:00:00",
            "9 Sep 2001 01:46:60",
            "9 Sep 2001 01:46:400",
        ] {
            assert_eq!(unix_time(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn no_text_causes_a_panic(text in "([0-9]{1,5}|[0-9]{1,3}:[0-9]{1,2}:[0-9]{1,3}|feb|é|[ ,:-]){0,12}") {
            parse(text.as_bytes());
        }
    }
}
