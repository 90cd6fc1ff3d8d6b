//! The parts of `__time`, `__timeShift` and `__RandomDate`.

use jiff::civil::Date;

use super::text::Text;
use crate::jmeter::dialects;
use crate::jmeter::log::Reason;

/// Formats a Unix time in `seconds`, or else the current time.
pub(super) fn format(format: &str, seconds: Option<Text>) -> Result<Text, Reason> {
    Ok(match (format.trim(), seconds) {
        ("", None) => Text::expression("time(ms)", true),
        ("", Some(seconds)) => seconds.concat(Text::literal("000")),
        ("/1000", None) => Text::expression("time()", true),
        (format, seconds) => {
            let strftime = dialects::date_format(format)
                .ok_or_else(|| format!("the date format {format} is not supported"))?;
            Text::call("date", &Vec::from_iter([Text::literal(strftime)].into_iter().chain(seconds)), false)
        }
    })
}

/// The current Unix time, shifted by a duration such as `P1DT2H` or `PT-5M`.
pub(super) fn shifted(duration: &str) -> Result<Text, Reason> {
    const UNITS: [(char, f64); 4] = [('D', 86_400.0), ('H', 3_600.0), ('M', 60.0), ('S', 1.0)];
    let invalid = || format!("{duration:?} is not a duration like P1DT2H");
    let upper = duration.trim().to_ascii_uppercase();
    let (sign, parts) =
        upper.strip_prefix('-').map_or((1.0, upper.trim_start_matches('+')), |rest| (-1.0, rest));
    let mut seconds = 0.0;
    for part in parts.trim_start_matches('P').split_inclusive(UNITS.map(|(letter, _)| letter)) {
        let count: f64 = part.trim_matches(char::is_alphabetic).parse().map_err(|_| invalid())?;
        let (_, unit) = UNITS.iter().find(|(letter, _)| part.ends_with(*letter)).ok_or_else(invalid)?;
        seconds += sign * count * unit;
    }
    Ok(Text::expression(format!("sum(time(), {})", seconds as i64), true))
}

/// The Unix time of noon, `days` after a date. An empty date is today.
pub(super) fn noon(format: &str, date: &str, days: i64) -> Result<Text, Reason> {
    if date.trim().is_empty() {
        return Ok(Text::expression("time()", true));
    }
    let day = dialects::date_format(format).and_then(|format| Date::strptime(format, date.trim()).ok());
    let day = day.ok_or_else(|| format!("{date:?} is not a date like {format}"))?;
    let midnight = day.duration_since(Date::constant(1970, 1, 1)).as_secs();
    Ok(Text::literal((midnight + days * 86_400 + 43_200).to_string()))
}
