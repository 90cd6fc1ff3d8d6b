//! The timers that set a pace. Theirs is of samplers, and becomes a rate of iterations.

use plimsoll_model::units;

use super::load::{CLAUSE, Course, MOST_STEPS, seconds, through};
use super::loops::ENDLESS;
use super::{Gap, GroupState, Lowering};
use crate::jmeter::tree::{Element, Imposed, Kind, Pace, Paced, Role};

/// A thread group that has been lowered, but for its load.
pub(super) struct Threads {
    pub role: Role,
    pub course: Course,
    pub state: GroupState,
}

impl Course {
    /// With its levels multiplied, and put off by so many seconds.
    fn scaled(self, factor: f64, wait: f64) -> Self {
        let lines = [(wait, 0.0)]
            .into_iter()
            .chain(self.lines.iter().map(|(seconds, level)| (*seconds, level * factor)));
        Self { lines: lines.collect(), seconds: self.seconds.map(|seconds| seconds + wait), ..self }
    }
}

/// `rate` times the group's part of the threads that are active at each time, where each peer's have a weight.
fn shared(rate: f64, own: &Course, peers: &[(&Course, f64)]) -> Vec<(f64, f64)> {
    if let [(_, weight)] = peers {
        return vec![(own.wait(), 0.0), (0.0, rate / weight)];
    }
    through(peers.iter().flat_map(|(course, _)| course.corners()), |time| {
        let all: f64 = peers.iter().map(|(course, weight)| course.level_at(time) * weight).sum();
        if all > 0.0 { rate * own.level_at(time) / all } else { 0.0 }
    })
}

/// The samplers of an iteration, unless it has no end: they would then be sent as fast as the server answers.
fn finite(samplers: f64) -> Result<f64, Gap> {
    // A controller may let only a share of an endless loop's rounds through.
    if samplers < (ENDLESS / 1_000) as f64 {
        return Ok(samplers);
    }
    Err("a throughput cannot be kept in an endless loop or a Runtime Controller (it paces iterations, which repeat without one)"
        .to_owned())
}

impl Lowering<'_> {
    /// The group's load under its slowest timer. Its `peers` are the groups that run beside it, and itself.
    pub(super) fn paced(
        &mut self,
        own: &Threads,
        peers: &[&Threads],
        all: &[Threads],
    ) -> Result<Course, Gap> {
        let (course, mut paces) = (&own.course, Vec::new());
        if let Some(rates) = self.plan.imposed.and_then(Imposed::rates).filter(|_| own.role == Role::Main) {
            let users: f64 =
                all.iter().filter(|one| one.role == Role::Main).map(|one| one.course.most_users()).sum();
            paces
                .push(rates.scaled(course.most_users() / users / finite(own.state.samplers)?, course.wait()));
        }
        for (timer, samplers) in own.state.paced.iter().filter(|(_, samplers)| *samplers > 0.0) {
            self.place.clone_from(&timer.place);
            if course.open.is_some() {
                return Err(
                    "a throughput timer cannot slow a thread group that has its own rate of arrivals"
                        .to_owned(),
                );
            }
            paces.push(self.pace(timer, finite(*samplers)?, own, peers)?);
        }
        paces.retain(|pace| pace.peak().is_normal());
        let Some(pace) = paces.into_iter().min_by(|a, b| a.peak().total_cmp(&b.peak())) else {
            return Ok(course.clone());
        };
        if own.state.is_rough {
            self.warn("how many requests an iteration has depends on its conditions and loops, so its rate is an estimate");
        }
        Ok(Course {
            open: Some(Some(course.most_users())),
            seconds: course.seconds.into_iter().chain(pace.seconds).reduce(f64::min),
            iterations_each: course.iterations_each,
            ..pace
        })
    }

    /// The iterations a second that one timer allows, if so many samplers of an iteration are in its scope.
    fn pace(
        &mut self,
        timer: &Element,
        samplers: f64,
        own: &Threads,
        peers: &[&Threads],
    ) -> Result<Course, Gap> {
        let (rate, of, at_random) = match &*timer.kind {
            Kind::Pace(Pace::Shaped(rows)) => {
                // All the groups in its scope count towards its one schedule.
                let has_it =
                    |peer: &&&Threads| peer.state.paced.iter().any(|(other, _)| other.id() == timer.id());
                let users: f64 = peers.iter().filter(has_it).map(|peer| peer.course.most_users()).sum();
                return Ok(self
                    .shaped(rows)?
                    .scaled(own.course.most_users() / users / samplers, own.course.wait()));
            }
            _ => self.steady(timer)?.unwrap_or((0.0, Paced::EachUser, false)),
        };
        let mut weights = Vec::new();
        let (rate, sharers) = match of {
            _ if rate <= 0.0 => return Ok(Course::default()),
            Paced::EachUser => {
                return Ok(Course { seconds: None, ..own.course.clone() }.scaled(rate / samplers, 0.0));
            }
            Paced::EachGroup => (rate / samplers, &[own][..]),
            Paced::AllThreads => (rate / samplers, peers),
            Paced::SharedByGroup => (1.0 / self.turns(own, of, at_random)?.0, &[own][..]),
            Paced::SharedByAll => (1.0 / self.turns(own, of, at_random)?.0, peers),
        };
        for sharer in sharers {
            // Threads that share a clock get as many turns as each other, and each turn is as long as its timer says.
            let weight = match of {
                Paced::SharedByGroup | Paced::SharedByAll => {
                    let (turns, seconds) = self.turns(sharer, of, at_random)?;
                    if turns > 0.0 { seconds / turns } else { continue }
                }
                _ => 1.0,
            };
            if !std::ptr::eq(*sharer, own)
                && (sharer.course.iterations_each.is_some() || sharer.course.open.is_some())
            {
                self.warn("the rate is shared with a thread group whose active threads cannot be foreseen, so it is an estimate");
            }
            weights.extend(sharer.course.open.is_none().then_some((&sharer.course, weight)));
        }
        Ok(Course { lines: shared(rate, &own.course, &weights), at_random, ..Course::default() })
    }

    /// A steady timer's samplers a second, whom it paces, and whether at random.
    fn steady(&mut self, timer: &Element) -> Result<Option<(f64, Paced, bool)>, Gap> {
        let Kind::Pace(Pace::Steady { count, seconds, of, at_random }) = &*timer.kind else {
            return Ok(None);
        };
        Ok(Some((self.amount(count)? / self.amount(seconds)?.max(1e-3), *of, *at_random)))
    }

    /// How many turns an iteration takes at the clock that timers of this kind share, and how many seconds those last.
    fn turns(&mut self, threads: &Threads, of: Paced, at_random: bool) -> Result<(f64, f64), Gap> {
        let (mut turns, mut seconds) = (0.0, 0.0);
        for (timer, samplers) in &threads.state.paced {
            if let Some((rate, ..)) =
                self.steady(timer)?.filter(|one| one.0 > 0.0 && (one.1, one.2) == (of, at_random))
            {
                (turns, seconds) = (turns + samplers, seconds + samplers / rate);
            }
        }
        Ok((turns, seconds))
    }

    fn shaped(&mut self, rows: &[[String; 3]]) -> Result<Course, Gap> {
        let lines = match self.given_property("load_profile") {
            Some(profile) => load_profile(&profile)?,
            None => rows.iter().map(|row| self.amounts(row)).collect::<Result<_, _>>()?,
        };
        if lines.is_empty() {
            self.warn("the shaping timer has no schedule, and sets no pace; give one with -Jload_profile='const(10,1m)'");
        }
        let rates = Course {
            lines: lines.iter().flat_map(|&[from, to, seconds]| [(0.0, from), (seconds, to)]).collect(),
            ..Course::default()
        };
        Ok(Course { seconds: Some(rates.length()), ..rates })
    }
}

/// `const(10,1m) line(10,100,30s) step(5,25,5,1m)`, as the shaping timer's lines.
fn load_profile(profile: &str) -> Result<Vec<[f64; 3]>, Gap> {
    let mut lines = Vec::new();
    for clause in CLAUSE.captures_iter(profile) {
        let unreadable = || format!("{} is not const(N,T), line(N,N,T) or step(N,N,N,T)", &clause[0]);
        let (rates, time) = clause[2].rsplit_once(',').ok_or_else(unreadable)?;
        let rates: Vec<f64> = rates
            .split(',')
            .map(|rate| units::rate(rate).map_err(|_| unreadable()))
            .collect::<Result<_, _>>()?;
        match (&clause[1], &rates[..], seconds(time)?) {
            ("const", &[rate], time) => lines.push([rate, rate, time]),
            ("line", &[from, to], time) => lines.push([from, to, time]),
            ("step", &[from, to, step], time) if (to - from).abs() / step < MOST_STEPS => {
                let rates = (0..=((to - from).abs() / step) as u32)
                    .map(|index| from + f64::from(index) * step.copysign(to - from));
                lines.extend(rates.map(|rate| [rate, rate, time]));
            }
            _ => return Err(unreadable()),
        }
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_read() {
        let lines = load_profile("const(10,10s) step(30, 20, 10, 1m)").unwrap();
        assert_eq!(lines, [[10.0, 10.0, 10.0], [30.0, 30.0, 60.0], [20.0, 20.0, 60.0]]);
    }

    #[test]
    fn a_group_has_all_of_a_shared_rate_before_and_after_another() {
        let group = |wait, users, end| Course {
            lines: vec![(wait, 0.0), (0.0, users)],
            seconds: Some(end),
            ..Course::default()
        };
        let (long, short) = (group(0.0, 1.0, 30.0), group(10.0, 3.0, 20.0));
        let rates = Course { lines: shared(8.0, &long, &[(&long, 1.0), (&short, 1.0)]), ..Course::default() };
        assert_eq!([5.0, 15.0, 25.0].map(|time| rates.level_at(time)), [8.0, 2.0, 8.0]);
    }
}
