//! The unit of a value, which decides how it is written.

use plimsoll_model::show;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Count,
    PerSecond,
    Millis,
    /// A fraction. For CPU, 1 is one core, so it may be higher.
    Share,
    /// Seconds from the start of something.
    Elapsed,
    /// Seconds since 1970-01-01.
    Clock,
    /// One value divided by another.
    Ratio,
}

impl Unit {
    /// In full, for a tooltip.
    pub fn value(self, value: f64) -> String {
        match self {
            Self::Count => show::number(value),
            Self::PerSecond => format!("{}/s", show::number(value)),
            Self::Millis => show::millis(value),
            Self::Share if value > 1.0 => format!("{}%", show::number((value * 100.0).round())),
            Self::Share => show::percent(value),
            Self::Elapsed => elapsed(value),
            Self::Clock => clock(value, "%Y-%m-%d %H:%M:%S"),
            Self::Ratio if (0.1..10.0).contains(&value) => format!("{value:.2}×"),
            Self::Ratio => format!("{}×", show::number(value)),
        }
    }

    /// In short, for an axis.
    pub fn tick(self, value: f64) -> String {
        match self {
            _ if value == 0.0 => "0".to_owned(),
            Self::Count | Self::PerSecond => match value {
                1e9.. => format!("{}G", show::number(value / 1e9)),
                1e6.. => format!("{}M", show::number(value / 1e6)),
                1e3.. => format!("{}k", show::number(value / 1e3)),
                _ => show::number(value),
            },
            Self::Share => format!("{}%", show::number(value * 100.0)),
            Self::Ratio => format!("{}×", show::number(value)),
            Self::Clock if value % 86_400.0 == 0.0 => clock(value, "%-d %b"),
            Self::Clock => clock(value, if value % 60.0 == 0.0 { "%H:%M" } else { "%H:%M:%S" }),
            Self::Millis | Self::Elapsed => self.value(value),
        }
    }
}

fn clock(seconds: f64, format: &str) -> String {
    jiff::Timestamp::from_second(seconds as i64)
        .map_or(String::new(), |time| time.strftime(format).to_string())
}

fn elapsed(seconds: f64) -> String {
    let (sign, whole) = (if seconds < 0.0 { "−" } else { "" }, seconds.abs().round() as u64);
    match (whole / 3_600, whole / 60 % 60, whole % 60) {
        _ if whole < 60 => format!("{sign}{} s", show::number(seconds.abs())),
        (0, minutes, 0) => format!("{sign}{minutes} min"),
        (0, minutes, seconds) => format!("{sign}{minutes}:{seconds:02}"),
        (hours, 0, 0) => format!("{sign}{hours} h"),
        (hours, minutes, 0) => format!("{sign}{hours} h {minutes:02}"),
        (hours, minutes, seconds) => format!("{sign}{hours}:{minutes:02}:{seconds:02}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_short() {
        assert_eq!([0.0, 2.5, 1_500.0, 2e6].map(|v| Unit::PerSecond.tick(v)), ["0", "2.5", "1.5k", "2M"]);
        assert_eq!(
            [-5.0, 90.0, 600.0, 3_600.0, 5_400.0].map(|v| Unit::Elapsed.tick(v)),
            ["−5 s", "1:30", "10 min", "1 h", "1 h 30"]
        );
    }
}
