//! The ways in which access logs write a time.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::Offset;

/// When a request was logged. nginx logs the time of its end, Apache of its start.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Time {
    /// Seconds since 1970-01-01 UTC.
    pub seconds: f64,
    /// Whether the log gave its time zone. If not, UTC was assumed and only differences can be relied on.
    pub zoned: bool,
}

impl Time {
    /// Reads `10/Oct/2026:13:55:36 +0200`, ISO 8601, or a count of seconds or smaller units since 1970.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_matches(['[', ']', ' ']);
        if text.contains('/') {
            return Self::common(text);
        }
        text.parse().ok().map_or_else(|| Self::iso(text), Self::counted)
    }

    /// Reads a time that `strftime` wrote with this layout.
    pub(super) fn with_layout(layout: &str, text: &str) -> Option<Self> {
        let time = strtime::parse(layout, text).ok()?;
        match time.to_timestamp() {
            Ok(timestamp) => Some(Self::at(timestamp, true)),
            Err(_) => Self::unzoned(time.to_datetime().ok()?),
        }
    }

    fn common(text: &str) -> Option<Self> {
        match strtime::parse("%d/%b/%Y:%H:%M:%S%.f %z", text) {
            Ok(time) => Some(Self::at(time.to_timestamp().ok()?, true)),
            Err(_) => ["%d/%b/%Y:%H:%M:%S%.f", "%d/%b/%Y %H:%M:%S%.f", "%Y/%m/%d %H:%M:%S%.f"]
                .iter()
                .find_map(|format| Self::unzoned(DateTime::strptime(format, text).ok()?)),
        }
    }

    fn iso(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(timestamp) => Some(Self::at(timestamp, true)),
            Err(_) => Self::unzoned(text.parse().ok()?),
        }
    }

    /// The unit is the one that puts the time between 2001 and 2286.
    fn counted(count: f64) -> Option<Self> {
        let mut readings = [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| count / unit);
        readings.find(|seconds| (1e9..1e10).contains(seconds)).map(|seconds| Self { seconds, zoned: true })
    }

    fn unzoned(time: DateTime) -> Option<Self> {
        Some(Self::at(Offset::UTC.to_timestamp(time).ok()?, false))
    }

    fn at(timestamp: Timestamp, zoned: bool) -> Self {
        Self { seconds: timestamp.as_duration().as_secs_f64(), zoned }
    }
}
