//! Thread groups, as loads.

use std::sync::LazyLock;

use plimsoll_model::units;
use regex::Regex;

use super::{Gap, Lowering};
use crate::draft::{self, Map};
use crate::jmeter::tree::{Group, Kind, Pace, Shape};

/// The length of a load that has no end of its own.
const A_DAY: f64 = 86_400.0;
pub(super) const MOST_STEPS: f64 = 10_000.0;

/// `name(arguments)`, of which both the shaping timer's profile and the Open Model's schedule are made.
pub(super) static CLAUSE: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"(\w+)\s*\(([^)]*)\)"));

static COMMENT: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"(?s:/\*.*?\*/)|//.*"));

/// A level over time. It begins at zero, and holds after its last line.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Course {
    /// The seconds that each takes, and the level that it reaches.
    pub lines: Vec<(f64, f64)>,
    /// If the levels are iterations a second: the most users, unless any number will do.
    pub open: Option<Option<f64>>,
    pub at_random: bool,
    pub seconds: Option<f64>,
    pub iterations_each: Option<f64>,
}

pub(super) fn stairs(target: f64, ramp: f64, steps: f64) -> Vec<(f64, f64)> {
    let steps = steps.floor();
    // So many are as good as a straight line.
    if !(1.0..=MOST_STEPS).contains(&steps) || ramp <= 0.0 {
        return vec![(ramp, target)];
    }
    (1..=steps as u32)
        .map(|step| target * f64::from(step) / steps)
        .flat_map(|level| [(0.0, level), (ramp / steps, level)])
        .collect()
}

/// The lines of a level that is straight between these times, and holds after the last.
pub(super) fn through(corners: impl Iterator<Item = f64>, level: impl Fn(f64) -> f64) -> Vec<(f64, f64)> {
    const INSTANT: f64 = 1e-9;
    let mut times: Vec<f64> = corners.chain([0.0]).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let lines = times
        .windows(2)
        .flat_map(|pair| [(0.0, level(pair[0] + INSTANT)), (pair[1] - pair[0], level(pair[1] - INSTANT))]);
    lines.chain(times.last().map(|last| (0.0, level(last + INSTANT)))).collect()
}

/// The sum of waves, each of its users and its times to wait, rise, hold and fall.
fn sum_of(waves: &[[f64; 5]]) -> Course {
    let corners = |&[_, wait, rise, hold, fall]: &[f64; 5]| {
        [wait, wait + rise, wait + rise + hold, wait + rise + hold + fall]
    };
    let level = |time: f64| -> f64 {
        let along = |from: f64, to: f64| {
            if to > from { ((time - from) / (to - from)).clamp(0.0, 1.0) } else { f64::from(time > from) }
        };
        waves
            .iter()
            .map(|wave| (wave[0], corners(wave)))
            .map(|(users, [a, b, c, d])| users * (along(a, b) - along(c, d)))
            .sum()
    };
    let times = || waves.iter().flat_map(corners);
    Course { lines: through(times(), level), seconds: Some(times().fold(0.0, f64::max)), ..Course::default() }
}

impl Course {
    pub fn peak(&self) -> f64 {
        self.lines.iter().map(|(_, level)| *level).fold(0.0, f64::max)
    }

    pub fn most_users(&self) -> f64 {
        self.open.map_or(self.peak().round(), |limit| limit.unwrap_or(1.0))
    }

    pub fn is_idle(&self) -> bool {
        self.peak() <= 0.0
            || self.most_users() < 1.0
            || self.seconds.is_some_and(|seconds| seconds <= 0.0)
            || self.iterations_each == Some(0.0)
    }

    pub fn length(&self) -> f64 {
        self.lines.iter().map(|(seconds, _)| seconds).sum()
    }

    /// The times at which it may bend or jump.
    pub fn corners(&self) -> impl Iterator<Item = f64> {
        let ends = self.lines.iter().scan(0.0, |time, (seconds, _)| {
            *time += seconds;
            Some(*time)
        });
        ends.chain(self.seconds)
    }

    pub fn level_at(&self, time: f64) -> f64 {
        let (mut left, mut from) = (time, 0.0);
        if self.seconds.is_some_and(|seconds| time > seconds) {
            return 0.0;
        }
        for &(seconds, level) in &self.lines {
            if left < seconds {
                return from + (level - from) * left / seconds;
            }
            (left, from) = (left - seconds, level);
        }
        from
    }

    /// How long it is before its first user.
    pub fn wait(&self) -> f64 {
        self.lines.iter().take_while(|(_, level)| *level == 0.0).map(|(seconds, _)| seconds).sum()
    }

    /// Its lines up to its end, rounded as a plan will have them, without those that change nothing.
    fn trimmed(&self) -> Vec<(f64, f64)> {
        let (mut lines, mut left, mut from) =
            (Vec::<(f64, f64)>::new(), self.seconds.unwrap_or(f64::MAX), 0.0);
        for &(seconds, level) in &self.lines {
            let reached = if seconds > left { from + (level - from) * left / seconds } else { level };
            let level = if self.open.is_some() { (reached * 1e6).round() / 1e6 } else { reached.round() };
            let seconds = (seconds.min(left) * 1e3 + 1e-6).floor() / 1e3;
            lines.extend((seconds > 0.0 || level != from).then_some((seconds, level)));
            (left, from) = (left - seconds, level);
            if left < 1e-3 {
                break;
            }
        }
        while matches!(lines[..], [.., (_, before), (_, last)] if before == last) {
            lines.pop();
        }
        lines
    }
}

impl Lowering<'_> {
    pub(super) fn amount(&mut self, written: &str) -> Result<f64, Gap> {
        Ok(self.number(written)?.unwrap_or(0.0).max(0.0))
    }

    pub(super) fn amounts<const N: usize>(&mut self, written: &[String; N]) -> Result<[f64; N], Gap> {
        let mut numbers = [0.0; N];
        numbers
            .iter_mut()
            .zip(written)
            .try_for_each(|(number, written)| self.amount(written).map(|amount| *number = amount))?;
        Ok(numbers)
    }

    pub(super) fn course(&mut self, group: &Group) -> Result<Course, Gap> {
        let is_shaped = |kind: &Kind| matches!(kind, Kind::Pace(Pace::Shaped(lines)) if !lines.is_empty() || self.given_property("load_profile").is_some());
        self.group.is_steered = self.group.paced.iter().any(|(timer, _)| is_shaped(&timer.kind));
        let course = match &group.shape {
            Shape::Plain { users, ramp, delay, duration } => {
                let (users, delay) = (self.amount(users)?.floor(), self.amount(delay)?);
                let lines = vec![(delay, 0.0), (if users > 1.0 { self.amount(ramp)? } else { 0.0 }, users)];
                Course {
                    lines,
                    seconds: Some(self.amount(duration)?).filter(|time| *time > 0.0).map(|time| time + delay),
                    ..Course::default()
                }
            }
            Shape::Stepped { target, ramp, steps, hold, unit, limit } => {
                let open = limit
                    .as_ref()
                    .map(|limit| self.number(limit))
                    .transpose()?
                    .map(|limit| limit.filter(|most| *most >= 1.0));
                let (target, ramp) = (
                    self.amount(target)? / if open.is_some() { *unit } else { 1.0 },
                    self.amount(ramp)? * unit,
                );
                let seconds = Some(ramp + self.amount(hold)? * unit).filter(|seconds| *seconds > 0.0);
                Course {
                    lines: stairs(target, ramp, self.amount(steps)?),
                    open,
                    seconds,
                    ..Course::default()
                }
            }
            Shape::Waves(_) if let Some(schedule) = self.given_property("threads_schedule") => {
                sum_of(&waves(&schedule)?)
            }
            Shape::Waves(rows) if rows.len() > MOST_STEPS as usize => {
                return Err("its schedule has more than 10,000 rows".to_owned());
            }
            Shape::Waves(rows) => {
                sum_of(&rows.iter().map(|row| self.amounts(row)).collect::<Result<Vec<_>, _>>()?)
            }
            Shape::Stairs(numbers) => stepping(self.amounts(numbers)?),
            Shape::Schedule(schedule) => {
                let schedule = COMMENT.replace_all(&self.constant(schedule)?, " ").into_owned();
                if schedule.contains("random_arrivals") && schedule.contains("even_arrivals") {
                    self.warn("all its arrivals are random, since one load cannot have even ones too");
                }
                open_model(&schedule)?
            }
        };
        let loops = self
            .number(&group.loops)?
            .filter(|loops| *loops >= if matches!(group.shape, Shape::Plain { .. }) { 0.0 } else { 1.0 });
        Ok(Course { iterations_each: loops.filter(|_| course.open.is_none()).map(f64::floor), ..course })
    }

    pub(super) fn load(&mut self, course: &Course, runs_out: bool) -> Map {
        let (lines, key) = (course.trimmed(), if course.open.is_some() { "rate" } else { "users" });
        let level = |level: f64| if course.open.is_some() { format!("{level}/s") } else { level.to_string() };
        let load = match lines[..] {
            [(ramp, peak)] => Map::default()
                .with(key, level(peak))
                .with_any("ramp", (ramp > 0.0).then(|| draft::time(ramp))),
            _ => {
                let stage = |(seconds, reached): &(f64, f64)| {
                    Map::default().with("duration", draft::time(*seconds)).with(key, level(*reached))
                };
                Map::default().with("stages", lines.iter().map(stage).collect::<Vec<_>>())
            }
        };
        let count = course
            .iterations_each
            .map(|each| (each * if course.open.is_some() { course.most_users() } else { 1.0 }) as u64);
        if course.seconds.is_none() && count.is_none() && !runs_out {
            self.warn("the load has no end of its own, so it lasts a day or until it is interrupted");
        }
        // A rate's stages would end the load, count or no count.
        let is_bounded = count.is_some() && (course.open.is_none() || lines.len() == 1);
        load.with_any("users", course.open.flatten().map(|users| users as u64))
            .with_any("arrivals", course.at_random.then_some("poisson"))
            .with_any(
                "duration",
                course.seconds.or((!is_bounded).then(|| A_DAY + course.length())).map(draft::time),
            )
            .with_any(if course.open.is_some() { "iterations" } else { "iterations_each" }, count)
    }
}

fn stepping(
    [users, wait, burst, starting, start_period, rise, hold, stopping, stop_period]: [f64; 9],
) -> Course {
    let some = |count: f64| if count >= 1.0 { count.max(users / MOST_STEPS) } else { users };
    let mut level = if burst >= 1.0 { burst } else { some(starting) }.min(users);
    let mut lines = vec![(wait, 0.0), (rise, level)];
    while level < users {
        let next = users.min(level + some(starting));
        lines.extend([(start_period, level), (rise, next)]);
        level = next;
    }
    lines.push((hold, level));
    while level > some(stopping) {
        level -= some(stopping);
        lines.extend([(0.0, level), (stop_period, level)]);
    }
    let course = Course { lines, ..Course::default() };
    Course { seconds: Some(course.length()), ..course }
}

pub(super) fn seconds(text: &str) -> Result<f64, Gap> {
    let text = text.replace("hour", "h").replace("day", "d");
    units::duration(&text).map(|time| time.as_secs_f64()).map_err(|invalid| invalid.cause)
}

/// `spawn(10,0s,30s,1m,10s)`, as a row of the Ultimate Thread Group.
fn waves(schedule: &str) -> Result<Vec<[f64; 5]>, Gap> {
    let wave = |clause: regex::Captures| match (&clause[1], &clause[2].split(',').collect::<Vec<_>>()[..]) {
        ("spawn", [users, wait, rise, hold, fall]) if let Ok(users) = users.trim().parse::<u32>() => {
            Ok([users.into(), seconds(wait)?, seconds(rise)?, seconds(hold)?, seconds(fall)?])
        }
        _ => Err(format!("{} is not spawn(N,T,T,T,T)", &clause[0])),
    };
    CLAUSE.captures_iter(schedule).map(wave).collect()
}

/// `rate(1/sec) random_arrivals(10 min) rate(5/sec) pause(30 sec)`.
fn open_model(schedule: &str) -> Result<Course, Gap> {
    if let Some(stray) = CLAUSE.split(schedule).find(|between| !between.trim().is_empty()) {
        return Err(format!("{:?} is not part of a schedule", stray.trim()));
    }
    let (mut course, mut rate, mut awaits_end) =
        (Course { open: Some(None), ..Course::default() }, 0.0, false);
    for clause in CLAUSE.captures_iter(schedule) {
        match &clause[1] {
            "rate" => {
                rate = units::rate(&clause[2].replace("per", "/").replace("hour", "h"))
                    .map_err(|invalid| invalid.cause)?;
                course
                    .lines
                    .last_mut()
                    .filter(|_| awaits_end)
                    .into_iter()
                    .for_each(|(_, reached)| *reached = rate);
            }
            "pause" => course.lines.extend([(0.0, 0.0), (seconds(&clause[2])?, 0.0)]),
            "random_arrivals" | "even_arrivals" => {
                course.lines.extend([(0.0, rate), (seconds(&clause[2])?, rate)])
            }
            _ => return Err(format!("{} is not part of a schedule", &clause[0])),
        }
        course.at_random |= &clause[1] == "random_arrivals";
        awaits_end = clause[1].ends_with("arrivals");
    }
    Ok(Course { seconds: Some(course.length()), ..course })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waves_add_up() {
        let course = sum_of(&[[10.0, 0.0, 10.0, 20.0, 0.0], [4.0, 5.0, 0.0, 10.0, 4.0]]);
        let expected = [(5.0, 5.0), (0.0, 9.0), (5.0, 14.0), (5.0, 14.0), (4.0, 10.0)];
        assert_eq!((course.trimmed(), course.seconds), (expected.to_vec(), Some(30.0)));
    }

    #[test]
    fn a_ramp_that_outlasts_the_load_is_cut_where_it_ends() {
        assert_eq!(
            Course { lines: vec![(100.0, 50.0)], seconds: Some(10.0), ..Course::default() }.trimmed(),
            [(10.0, 5.0)]
        );
    }

    #[test]
    fn schedules_are_read() {
        assert_eq!(waves("spawn(10, 0s, 30s, 1m, 5s)").unwrap(), [[10.0, 0.0, 30.0, 60.0, 5.0]]);
        let course = open_model("rate(0/sec) random_arrivals(1 min) rate(120/min) pause(5 sec)").unwrap();
        assert_eq!((course.trimmed(), course.seconds), (vec![(60.0, 2.0), (0.0, 0.0)], Some(65.0)));
        assert!(open_model("rate(1/sec) even_arrivals(1 min").is_err());
        let stairs = stepping([5.0, 1.0, 0.0, 3.0, 10.0, 0.0, 60.0, 5.0, 1.0]);
        assert_eq!(stairs.trimmed(), [(1.0, 0.0), (0.0, 3.0), (10.0, 3.0), (0.0, 5.0)]);
    }
}
