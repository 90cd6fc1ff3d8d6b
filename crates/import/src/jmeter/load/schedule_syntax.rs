//! The schedules that are written as text. Each is a list of clauses such as `name(arguments)`.

use std::sync::LazyLock;

use plimsoll_model::units;
use regex::{Captures, Regex};

use super::profile::{MAX_STEPS, Model, Profile};
use crate::jmeter::log::Reason;

static CLAUSE: LazyLock<Regex> = LazyLock::new(|| crate::regexes::pattern(r"(\w+)\s*\(([^)]*)\)"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| crate::regexes::pattern(r"(?s:/\*.*?\*/)|//.*"));

fn seconds(text: &str) -> Result<f64, Reason> {
    let text = text.replace("hour", "h").replace("day", "d");
    units::duration(&text).map(|time| time.as_secs_f64()).map_err(|invalid| invalid.cause)
}

/// `spawn(10,0s,30s,1m,10s)`, as the rows of an Ultimate Thread Group.
pub(super) fn ultimate_rows(schedule: &str) -> Result<Vec<[f64; 5]>, Reason> {
    let row = |clause: Captures| match (&clause[1], &clause[2].split(',').collect::<Vec<_>>()[..]) {
        ("spawn", [users, delay, up, hold, down]) if let Ok(users) = users.trim().parse::<u32>() => {
            Ok([users.into(), seconds(delay)?, seconds(up)?, seconds(hold)?, seconds(down)?])
        }
        _ => Err(format!("{} is not spawn(N,T,T,T,T)", &clause[0])),
    };
    CLAUSE.captures_iter(schedule).map(row).collect()
}

/// `const(10,1m) line(10,100,30s) step(5,25,5,1m)`, as the rows of a Throughput Shaping Timer.
pub(super) fn shaping_rows(profile: &str) -> Result<Vec<[f64; 3]>, Reason> {
    let mut rows = Vec::new();
    for clause in CLAUSE.captures_iter(profile) {
        let invalid = || format!("{} is not const(N,T), line(N,N,T) or step(N,N,N,T)", &clause[0]);
        let (rates, time) = clause[2].rsplit_once(',').ok_or_else(invalid)?;
        let rates: Vec<f64> =
            rates.split(',').map(units::rate).collect::<Result<_, _>>().map_err(|_| invalid())?;
        match (&clause[1], &rates[..], seconds(time)?) {
            ("const", &[rate], time) => rows.push([rate, rate, time]),
            ("line", &[from, to], time) => rows.push([from, to, time]),
            ("step", &[from, to, step], time) if (to - from).abs() / step < MAX_STEPS => {
                let rates = (0..=((to - from).abs() / step) as u32)
                    .map(|index| from + f64::from(index) * step.copysign(to - from));
                rows.extend(rates.map(|rate| [rate, rate, time]));
            }
            _ => return Err(invalid()),
        }
    }
    Ok(rows)
}

pub(super) fn without_comments(schedule: &str) -> String {
    COMMENT.replace_all(schedule, " ").into_owned()
}

/// `rate(1/sec) random_arrivals(10 min) rate(5/sec) pause(30 sec)`, the schedule of an Open Model Thread Group.
pub(super) fn open_model(schedule: &str) -> Result<Profile, Reason> {
    if let Some(stray) = CLAUSE.split(schedule).find(|between| !between.trim().is_empty()) {
        return Err(format!("{:?} is not part of a schedule", stray.trim()));
    }
    let (mut stages, mut rate, mut follows_arrivals, mut has_random_arrivals) =
        (Vec::new(), 0.0, false, false);
    for clause in CLAUSE.captures_iter(schedule) {
        match &clause[1] {
            "rate" => {
                rate = units::rate(&clause[2].replace("per", "/").replace("hour", "h"))
                    .map_err(|invalid| invalid.cause)?;
                // The arrivals before it ramp to this rate.
                if let Some((_, level)) = stages.last_mut().filter(|_| follows_arrivals) {
                    *level = rate;
                }
            }
            "pause" => stages.extend([(0.0, 0.0), (seconds(&clause[2])?, 0.0)]),
            "random_arrivals" | "even_arrivals" => stages.extend([(0.0, rate), (seconds(&clause[2])?, rate)]),
            _ => return Err(format!("{} is not part of a schedule", &clause[0])),
        }
        has_random_arrivals |= &clause[1] == "random_arrivals";
        follows_arrivals = clause[1].ends_with("arrivals");
    }
    Ok(Profile { model: Model::Open { max_users: None }, has_random_arrivals, ..Profile::finite(stages) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thread_group_schedules_are_read() {
        assert_eq!(ultimate_rows("spawn(10, 0s, 30s, 1m, 5s)").unwrap(), [[10.0, 0.0, 30.0, 60.0, 5.0]]);
        let profile = open_model("rate(0/sec) random_arrivals(1 min) rate(120/min) pause(5 sec)").unwrap();
        assert_eq!((profile.trimmed(), profile.seconds), (vec![(60.0, 2.0), (0.0, 0.0)], Some(65.0)));
        assert!(open_model("rate(1/sec) even_arrivals(1 min").is_err());
    }

    #[test]
    fn a_shaping_profile_is_read() {
        let rows = shaping_rows("const(10,10s) step(30, 20, 10, 1m)").unwrap();
        assert_eq!(rows, [[10.0, 10.0, 10.0], [30.0, 30.0, 60.0], [20.0, 20.0, 60.0]]);
    }
}
