//! Follows a program's operations for one user.

use plimsoll_model::plan::script::{Belonging, CacheRules, OnError, Stop, Think, Turns};
use plimsoll_model::result::ErrorKind;
use plimsoll_model::units;

use super::{Lap, Next, Once, Shared, VirtualUser};
use crate::program::{Operation, Rounds};
use crate::render::Scope;
use crate::{Nanos, Problem, trace};

/// After this many operations with no request among them, the other users get their turn.
const OPERATIONS_A_TURN: u32 = 1_000;
/// So that a login which keeps failing does not become the load.
const PAUSE_AFTER_FAILED_ONCE: Nanos = 100_000_000;

impl VirtualUser {
    pub(super) fn scope<'a>(&'a mut self, shared: &'a mut Shared) -> Scope<'a> {
        let (user, member, iteration) = (self.number, self.member, self.iteration);
        Scope {
            program: shared.program,
            session: &mut self.session,
            random: &mut shared.random,
            user,
            member,
            iteration,
        }
    }

    /// The `once` steps are done, or there are none.
    pub(super) fn start_steps(&mut self, shared: &mut Shared, now: Nanos) {
        let routine = &shared.program.routines[self.scenario];
        (self.at, self.in_once) = (routine.start, false);
        self.spans.open(&mut shared.figures, routine.part, self.due(now), self.measuring);
    }

    /// When what begins now should have begun.
    pub(super) fn due(&self, now: Nanos) -> Nanos {
        now.saturating_sub(self.late.filter(|_| !self.in_once).unwrap_or(0))
    }

    pub(super) fn next(&mut self, shared: &mut Shared, now: Nanos) -> Next {
        for _ in 0..OPERATIONS_A_TURN {
            if let Some(next) = self.continue_fetching(shared, now) {
                return next;
            }
            if let Some(problem) = self.failure.take() {
                return self.give_up(shared, &problem, now);
            }
            if self.cut_short {
                self.spans.leave_unfinished(&mut shared.figures, now);
                self.leave_once(shared, None, now);
                return self.end(shared, 0, Stop::Iteration, now);
            }
            match self.operate(shared, now) {
                Ok(Some(next)) => return next,
                Ok(None) => {}
                Err(problem) => {
                    self.note_problem(shared, &problem);
                    self.failure = Some(problem.clone());
                    shared
                        .program
                        .witness
                        .iter()
                        .for_each(|witness| witness.failed(&self.session.rows, &problem));
                    return Next::Refuse { problem, once: self.in_once };
                }
            }
        }
        Next::Think(0)
    }

    /// Fails all that the user is in the middle of.
    pub(super) fn note_problem(&mut self, shared: &mut Shared, problem: &Problem) {
        shared.tell(|| vec![format!("  failed: {}", problem.words)]);
        self.spans.spoil(&mut shared.figures.parts, problem);
    }

    /// The same for a step's own request, after which the user goes on only if that is its habit.
    pub(super) fn fail_step(&mut self, shared: &mut Shared, problem: &Problem) {
        self.note_problem(shared, problem);
        self.session.last_failed = true;
        shared.program.witness.iter().for_each(|witness| witness.failed(&self.session.rows, problem));
        if self.user_options(shared).on_error != OnError::Continue {
            self.failure.get_or_insert_with(|| problem.clone());
        }
    }

    fn operate(&mut self, shared: &mut Shared, now: Nanos) -> Result<Option<Next>, Problem> {
        let program = shared.program;
        self.at += 1;
        match &program.operations[self.at - 1] {
            Operation::Fetch(operation) => return Ok(self.begin_fetching(shared, operation, now)),
            Operation::Think(think) => {
                let time = self.draw(shared, think)?;
                self.spans.leave_out(time);
                return Ok(Some(Next::Think(time)));
            }
            Operation::Set(variable, template) => {
                let value = self.scope(shared).text(template)?.into_owned();
                self.give(shared, *variable, value);
            }
            Operation::Open { part, includes_think } => {
                self.spans.open(&mut shared.figures, *part, self.due(now), now >= shared.warmup_ends);
                includes_think.then(|| self.spans.include_think());
            }
            Operation::Close => drop(self.spans.close(&mut shared.figures, now, shared.warmup_ends)),
            Operation::Loop => self.loops.push(Lap::default()),
            Operation::Round { rounds, exit } => {
                let mut lap = self.loops.pop().unwrap_or_default();
                if self.goes_round(shared, rounds, &mut lap)? {
                    self.loops.push(Lap { done: lap.done + 1, ..lap });
                } else {
                    self.at = *exit;
                }
            }
            Operation::Leave(top) => {
                self.loops.pop();
                if let Operation::Round { exit, .. } = program.operations[*top] {
                    self.at = exit;
                }
            }
            Operation::JumpUnless(condition, to) => {
                if !self.scope(shared).holds(condition)? {
                    self.at = *to;
                }
            }
            Operation::Jump(to) => self.at = *to,
            Operation::Branch { order, counter, starts } => {
                let (count, users) = (starts.len() as u64, program.routines[self.scenario].users);
                let offset = (self.member - 1) * (count / u64::from(users.max(1)));
                let mut scope = self.scope(shared);
                let turn = match order {
                    Turns::Random => scope.random.u64(..count),
                    Turns::Sequential => program.counters[*counter].take_place(count),
                    Turns::PerUser => scope.turn(*counter, true),
                    Turns::Spread => offset + scope.turn(*counter, true),
                };
                self.at = starts[(turn % count) as usize];
            }
            Operation::Shuffle { counter, branches } => {
                let order = self.session.shuffled(*counter);
                *order = (0..*branches).collect();
                shared.random.shuffle(order);
            }
            Operation::NextBranch { counter, starts, exit } => {
                self.at = self.session.shuffled(*counter).pop().map_or(*exit, |branch| starts[branch]);
            }
            Operation::NextRow(table, otherwise) => {
                if !shared.take_row(&mut self.session, *table, 0) {
                    let Some(otherwise) = otherwise else {
                        return Ok(Some(self.end(shared, 0, Stop::User, now)));
                    };
                    self.at = *otherwise;
                }
            }
            Operation::Stop(stop) => {
                if self.in_once {
                    self.end_once(shared, now);
                }
                program.witness.iter().for_each(|witness| witness.completed(&self.session.rows));
                return Ok(Some(self.end(shared, 0, *stop, now)));
            }
            Operation::EndOnce => return Ok(self.end_once(shared, now)),
            Operation::End { rest } => {
                let rest = rest
                    .iter()
                    .try_fold(0, |sum: Nanos, think| Ok(sum.saturating_add(self.draw(shared, think)?)))?;
                program.witness.iter().for_each(|witness| witness.completed(&self.session.rows));
                return Ok(Some(self.end(shared, rest, Stop::Iteration, now)));
            }
        }
        Ok(None)
    }

    fn give(&mut self, shared: &mut Shared, variable: usize, value: String) {
        let name = &shared.program.script.variables[variable];
        shared.tell(|| vec![trace::own_value(name, &value)]);
        self.session.set(variable, value);
    }

    fn goes_round(&mut self, shared: &mut Shared, rounds: &Rounds, lap: &mut Lap) -> Result<bool, Problem> {
        let given = match rounds {
            Rounds::Times { times, round } => {
                if lap.times.is_none() {
                    let unfit = || Problem::check(format!("{times} is not a number of rounds"));
                    lap.times = Some(self.scope(shared).text(times)?.trim().parse().map_err(|_| unfit())?);
                }
                if Some(lap.done) >= lap.times {
                    return Ok(false);
                }
                round.map(|round| (round, (lap.done + 1).to_string()))
            }
            Rounds::Each { list, item } => match self.session.values(*list).get(lap.done as usize) {
                Some(value) => Some((*item, value.clone())),
                None => return Ok(false),
            },
            Rounds::While { condition, .. } if !self.scope(shared).holds(condition)? => return Ok(false),
            Rounds::While { most, .. } if lap.done >= *most => {
                return Err(Problem::check(
                    "a `while` is still true after its limit of rounds; raise its `most`",
                ));
            }
            Rounds::While { .. } => None,
        };
        given.into_iter().for_each(|(variable, value)| self.give(shared, variable, value));
        Ok(true)
    }

    fn end_once(&mut self, shared: &mut Shared, now: Nanos) -> Option<Next> {
        while self.spans.close(&mut shared.figures, now, shared.warmup_ends) {}
        let needed = self.user_options(shared).forgets.contains(&Belonging::Cookies);
        self.session.once = Once::Done(if needed { self.session.jar.clone() } else { Default::default() });
        // To JMeter, these steps are a part of the first iteration.
        if self.user_options(shared).cache_rules == CacheRules::Browser {
            self.forget_cache(shared);
        }
        self.leave_once(shared, None, now).or_else(|| {
            self.start_steps(shared, now);
            None
        })
    }

    /// Ends a failed iteration. The user still thinks as it would have, or errors would raise the load.
    fn give_up(&mut self, shared: &mut Shared, problem: &Problem, now: Nanos) -> Next {
        let mut least = 0;
        if self.in_once {
            while self.spans.close(&mut shared.figures, now, shared.warmup_ends) {}
            if let Some(next) = self.leave_once(shared, Some(problem), now) {
                return next;
            }
            self.start_steps(shared, now);
            let words = format!("its once steps failed ({})", problem.words);
            // The time of a `once` step is no sample of the scenario's.
            let kind = if problem.kind == ErrorKind::Timeout { ErrorKind::Check } else { problem.kind };
            self.spans.spoil(&mut shared.figures.parts, &Problem::new(kind, words));
            least = PAUSE_AFTER_FAILED_ONCE;
        }
        let program = shared.program;
        let think = program.operations[self.at..].iter().find_map(|operation| match operation {
            Operation::Think(think) => Some(Some(think)),
            Operation::End { rest } => Some(rest.first()),
            _ => None,
        });
        let rest = think.flatten().and_then(|think| self.draw(shared, think).ok()).unwrap_or(0);
        let stop = match self.user_options(shared).on_error {
            OnError::Continue | OnError::StopIteration => Stop::Iteration,
            OnError::StopUser => Stop::User,
            OnError::StopTest => Stop::Test,
        };
        self.end(shared, rest.max(least), stop, now)
    }

    fn end(&mut self, shared: &mut Shared, rest: Nanos, stop: Stop, now: Nanos) -> Next {
        while self.spans.close(&mut shared.figures, now, shared.warmup_ends) {}
        if let Some(next) = self.leave_once(shared, None, now) {
            return next;
        }
        self.loops.clear();
        self.forget_cache(shared);
        let forgets = &self.user_options(shared).forgets;
        if forgets.contains(&Belonging::Cookies) {
            self.session.jar = Default::default();
        }
        if forgets.contains(&Belonging::Variables) {
            self.session.forget_variables();
        }
        if stop == Stop::Test {
            shared.program.stop();
        }
        let leaves = matches!(stop, Stop::User | Stop::Test);
        Next::Done { rest, hang_up: forgets.contains(&Belonging::Connections), leaves }
    }

    fn forget_cache(&mut self, shared: &Shared) {
        if self.user_options(shared).forgets.contains(&Belonging::Cache) && !self.session.cache.is_empty() {
            self.session.cache = Default::default();
        }
    }

    fn draw(&mut self, shared: &mut Shared, think: &Think) -> Result<Nanos, Problem> {
        let random = &mut shared.random;
        let time = match think {
            Think::Even(range) => random.u64(range.start().as_nanos() as u64..=range.end().as_nanos() as u64),
            Think::Normal { mean, deviation, folded } => {
                // By Box and Muller.
                let standard =
                    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
                let time = mean.as_nanos() as f64 + standard * deviation.as_nanos() as f64;
                (if *folded { time.abs() } else { time }) as Nanos
            }
            Think::Filled(time) => {
                let unfit = |_| Problem::check(format!("{time} is not a time to think"));
                units::duration(&self.scope(shared).text(time)?).map_err(unfit)?.as_nanos() as Nanos
            }
        };
        shared.tell(|| vec![format!("think {} (skipped)", plimsoll_model::show::millis(time as f64 / 1e6))]);
        Ok(if shared.trace.is_some() { 0 } else { time })
    }
}
