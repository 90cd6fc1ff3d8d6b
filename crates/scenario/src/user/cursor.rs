//! A virtual user's position in the program, and the operations that move it.

use plimsoll_client::Problem;
use plimsoll_model::plan::script::{ChoiceOrder, Stop, Think};

use super::context::Context;
use super::data::UserData;
use crate::program::{LoopKind, Operation, Program, RequestStep};

/// An operation that is not control flow, and is left to the user.
pub(super) enum Action<'p> {
    Request(&'p RequestStep),
    Think(&'p Think),
    OpenGroup { part: usize, includes_think: bool },
    CloseGroup,
    OutOfRows,
    Stop(Stop),
    EndLogin,
    EndIteration { pause: &'p [Think] },
}

#[derive(Default)]
pub(super) struct Cursor {
    /// The index of the next operation.
    at: usize,
    /// The outermost first.
    loops: Vec<Loop>,
}

#[derive(Default)]
struct Loop {
    rounds_done: u32,
    /// The number of rounds of a `repeat`, once its template has been rendered.
    times: Option<u32>,
}

impl Cursor {
    pub fn jump(&mut self, to: usize) {
        self.at = to;
    }

    pub fn leave_loops(&mut self) {
        self.loops.clear();
    }

    /// The think time that the user would come to next.
    pub fn next_think<'p>(&self, program: &'p Program) -> Option<&'p Think> {
        program.operations[self.at..].iter().find_map(|operation| match operation {
            Operation::Think(think) => Some(Some(think)),
            Operation::End { pause } => Some(pause.first()),
            _ => None,
        })?
    }

    /// Runs one operation.
    pub fn advance<'p>(
        &mut self,
        context: &mut Context<'p>,
        user: &mut UserData,
    ) -> Result<Option<Action<'p>>, Problem> {
        let program = context.program;
        self.at += 1;
        match &program.operations[self.at - 1] {
            Operation::Fetch(step) => return Ok(Some(Action::Request(step))),
            Operation::Think(think) => return Ok(Some(Action::Think(think))),
            &Operation::Open { part, includes_think } => {
                return Ok(Some(Action::OpenGroup { part, includes_think }));
            }
            Operation::Close => return Ok(Some(Action::CloseGroup)),
            Operation::Stop(stop) => return Ok(Some(Action::Stop(*stop))),
            Operation::EndOnce => return Ok(Some(Action::EndLogin)),
            Operation::End { pause } => return Ok(Some(Action::EndIteration { pause })),
            Operation::Set(variable, template) => {
                let value = user.scope(context).text(template)?.into_owned();
                user.set_variable(context, *variable, value);
            }
            Operation::Loop => self.loops.push(Loop::default()),
            Operation::Round { kind, exit } => {
                let mut current = self.loops.pop().unwrap_or_default();
                match current.begin_round(context, user, kind)? {
                    true => self.loops.push(current),
                    false => self.at = *exit,
                }
            }
            Operation::Leave(top) => {
                self.loops.pop();
                if let Operation::Round { exit, .. } = program.operations[*top] {
                    self.at = exit;
                }
            }
            Operation::JumpUnless(condition, to) => {
                if !user.scope(context).holds(condition)? {
                    self.at = *to;
                }
            }
            Operation::Jump(to) => self.at = *to,
            Operation::Branch { order, counter, starts } => {
                let (count, users) = (starts.len() as u64, program.scenarios[user.scenario].users);
                let offset = (user.identity.member - 1) * (count / u64::from(users.max(1)));
                let choice = match order {
                    ChoiceOrder::Random => context.random.u64(..count),
                    ChoiceOrder::Sequential => program.counters.named[*counter].take_in_cycle(count),
                    ChoiceOrder::PerUser => user.session.take_counter(*counter),
                    ChoiceOrder::Spread => offset + user.session.take_counter(*counter),
                };
                self.at = starts[(choice % count) as usize];
            }
            Operation::Shuffle { counter, branches } => {
                let order = user.session.shuffled(*counter);
                *order = (0..*branches).collect();
                context.random.shuffle(order);
            }
            Operation::NextBranch { counter, starts, exit } => {
                self.at = user.session.shuffled(*counter).pop().map_or(*exit, |branch| starts[branch]);
            }
            Operation::NextRow(table, otherwise) => {
                if !user.take_row(context, *table, 0) {
                    let Some(otherwise) = otherwise else { return Ok(Some(Action::OutOfRows)) };
                    self.at = *otherwise;
                }
            }
        }
        Ok(None)
    }
}

impl Loop {
    /// Returns false if the loop is over.
    fn begin_round(
        &mut self,
        context: &mut Context,
        user: &mut UserData,
        kind: &LoopKind,
    ) -> Result<bool, Problem> {
        let assignment = match kind {
            LoopKind::Times { times, round } => {
                if self.times.is_none() {
                    let invalid = |_| Problem::check(format!("{times} is not a number of rounds"));
                    self.times = Some(user.scope(context).text(times)?.trim().parse().map_err(invalid)?);
                }
                if Some(self.rounds_done) >= self.times {
                    return Ok(false);
                }
                round.map(|round| (round, (self.rounds_done + 1).to_string()))
            }
            LoopKind::Each { list, item } => {
                match user.session.values(*list).get(self.rounds_done as usize) {
                    Some(value) => Some((*item, value.clone())),
                    None => return Ok(false),
                }
            }
            LoopKind::While { condition, .. } if !user.scope(context).holds(condition)? => return Ok(false),
            LoopKind::While { most, .. } if self.rounds_done >= *most => {
                return Err(Problem::check(
                    "a `while` is still true after its limit of rounds; raise its `most`",
                ));
            }
            LoopKind::While { .. } => None,
        };
        assignment.into_iter().for_each(|(variable, value)| user.set_variable(context, variable, value));
        self.rounds_done += 1;
        Ok(true)
    }
}
