//! Compiles a scenario's steps to operations.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Condition, Fetch, Scenario, Step, Stop, Think};
use plimsoll_model::plan::template::Template;
use plimsoll_model::result::PartKind;

use super::operation::{CompiledScenario, LoopKind, Operation, RequestStep};
use crate::inspect::{Inspection, regex};
use crate::metrics::Parts;

const MAX_COPIED_BODY: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Compiler {
    pub operations: Vec<Operation>,
    pub parts: Parts,
    /// The parts of the scenario being compiled, by name, `in_once` and kind.
    part_indices: HashMap<(String, bool, u8), usize>,
    in_once: bool,
    tables: BTreeSet<usize>,
    /// The tables whose rows are taken by steps.
    stepped: BTreeSet<usize>,
    /// For each loop around the step, where its rounds begin and how many groups have been opened in it.
    loops: Vec<(usize, usize)>,
}

impl Compiler {
    /// The scenario has this many `users`, who fetch `max_parallel` assets at once unless it says otherwise.
    pub fn scenario(
        &mut self,
        scenario: &Scenario,
        users: u32,
        max_parallel: u32,
    ) -> Result<CompiledScenario, Invalid> {
        self.part_indices = HashMap::new();
        let part = self.part(PartKind::Scenario, &scenario.name);
        let once = (!scenario.once.is_empty()).then_some(self.operations.len());
        self.in_once = true;
        self.steps(&scenario.once)?;
        self.operations.push(Operation::EndOnce);
        self.in_once = false;
        let kept = std::mem::take(&mut self.tables);

        let start = self.operations.len();
        let (mut steps, mut pause) = (&scenario.steps[..], Vec::new());
        while let [before @ .., Step::Think(think)] = steps {
            self.use_think_tables(think);
            pause.push(think.clone());
            steps = before;
        }
        self.steps(steps)?;
        self.operations.push(Operation::End { pause });
        let (used, stepped) = (std::mem::take(&mut self.tables), std::mem::take(&mut self.stepped));
        let rules = &scenario.user_options.assets;
        let [only, except] = [&rules.only, &rules.except].map(|pattern| {
            pattern
                .as_deref()
                .map(regex)
                .transpose()
                .map_err(|invalid| invalid.at(format_args!("the assets of {}", scenario.name)))
        });
        Ok(CompiledScenario {
            part,
            once,
            start,
            user_tables: kept.difference(&stepped).copied().collect(),
            tables: (&used - &kept).difference(&stepped).copied().collect(),
            stepped_tables: stepped.into_iter().collect(),
            users,
            max_parallel: rules.at_once.unwrap_or(max_parallel),
            only_assets: only?,
            except_assets: except?,
        })
    }

    fn part(&mut self, kind: PartKind, name: &str) -> usize {
        let key = (name.to_owned(), self.in_once, kind as u8);
        *self.part_indices.entry(key).or_insert_with(|| self.parts.add(kind, name, self.in_once))
    }

    fn steps(&mut self, steps: &[Step]) -> Result<(), Invalid> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Result<(), Invalid> {
        match step {
            Step::Fetch(fetch) => self.fetch(fetch)?,
            Step::Think(think) => {
                self.use_think_tables(think);
                self.operations.push(Operation::Think(think.clone()));
            }
            Step::Set(variable, template) => {
                self.use_tables(template);
                self.operations.push(Operation::Set(*variable, template.clone()));
            }
            Step::Group { name, includes_think, steps } => {
                let part = self.part(PartKind::Group, name);
                self.operations.push(Operation::Open { part, includes_think: *includes_think });
                self.loops.last_mut().into_iter().for_each(|(_, groups)| *groups += 1);
                self.steps(steps)?;
                self.loops.last_mut().into_iter().for_each(|(_, groups)| *groups -= 1);
                self.operations.push(Operation::Close);
            }
            Step::Repeat { times, round, steps } => {
                self.use_tables(times);
                self.compile_loop(LoopKind::Times { times: times.clone(), round: *round }, steps)?;
            }
            Step::Each { list, item, steps } => {
                self.compile_loop(LoopKind::Each { list: *list, item: *item }, steps)?
            }
            Step::While { condition, most, steps } => {
                self.use_condition_tables(condition);
                self.compile_loop(LoopKind::While { condition: condition.clone(), most: *most }, steps)?;
            }
            Step::OneOf { order, counter, branches } => {
                let (choice, mut starts, mut ends) = (self.reserve_jump(), Vec::new(), Vec::new());
                for branch in branches {
                    starts.push(self.operations.len());
                    self.steps(branch)?;
                    ends.push(self.reserve_jump());
                }
                let exit = self.operations.len();
                ends.into_iter().for_each(|end| self.operations[end] = Operation::Jump(exit));
                self.operations[choice] = Operation::Branch { order: *order, counter: *counter, starts };
            }
            Step::Shuffle { counter, branches } => {
                self.operations.push(Operation::Shuffle { counter: *counter, branches: branches.len() });
                let (top, mut starts) = (self.reserve_jump(), Vec::new());
                for branch in branches {
                    starts.push(self.operations.len());
                    self.steps(branch)?;
                    self.operations.push(Operation::Jump(top));
                }
                let exit = self.operations.len();
                self.operations[top] = Operation::NextBranch { counter: *counter, starts, exit };
            }
            Step::NextRow { table, then, otherwise } => {
                self.stepped.insert(*table);
                let take = self.reserve_jump();
                self.steps(then)?;
                let skip = self.reserve_jump();
                self.operations[take] = Operation::NextRow(*table, otherwise.as_ref().map(|_| skip + 1));
                self.steps(otherwise.as_deref().unwrap_or_default())?;
                self.operations[skip] = Operation::Jump(self.operations.len());
            }
            Step::Stop(stop) => match (stop, self.loops.last()) {
                (Stop::Round | Stop::Loop, Some(&(top, groups))) => {
                    self.operations.extend((0..groups).map(|_| Operation::Close));
                    self.operations.push(if *stop == Stop::Round {
                        Operation::Jump(top)
                    } else {
                        Operation::Leave(top)
                    });
                }
                _ => self.operations.push(Operation::Stop(*stop)),
            },
            Step::If { condition, then, otherwise } => {
                self.use_condition_tables(condition);
                let test = self.reserve_jump();
                self.steps(then)?;
                let skip = self.reserve_jump();
                self.operations[test] = Operation::JumpUnless(condition.clone(), self.operations.len());
                self.steps(otherwise)?;
                self.operations[skip] = Operation::Jump(self.operations.len());
            }
        }
        Ok(())
    }

    fn compile_loop(&mut self, kind: LoopKind, steps: &[Step]) -> Result<(), Invalid> {
        self.operations.push(Operation::Loop);
        let top = self.reserve_jump();
        self.loops.push((top, 0));
        self.steps(steps)?;
        self.loops.pop();
        self.operations.push(Operation::Jump(top));
        self.operations[top] = Operation::Round { kind, exit: self.operations.len() };
        Ok(())
    }

    /// Reserves room for a jump whose destination is not known yet.
    fn reserve_jump(&mut self) -> usize {
        self.operations.push(Operation::Jump(usize::MAX));
        self.operations.len() - 1
    }

    fn fetch(&mut self, fetch: &Arc<Fetch>) -> Result<(), Invalid> {
        fetch.templates().into_iter().for_each(|template| self.use_tables(template));
        let fixed_target = fetch.url.fixed().map(|url| String::from_utf8_lossy(url).parse()).transpose();
        let fixed_body = fetch.body.as_ref().and_then(|body| body.fixed());
        let operation = RequestStep {
            part: self.part(if fetch.page { PartKind::Page } else { PartKind::Request }, &fetch.name),
            inspection: Inspection::compile(fetch)?,
            fixed_target: fixed_target.map_err(|invalid: Invalid| invalid.at(&fetch.place))?,
            fixed_body: fixed_body
                .filter(|body| body.len() > MAX_COPIED_BODY)
                .map(|body| Arc::new(body.to_vec())),
            fetch: fetch.clone(),
        };
        self.operations.push(Operation::Fetch(Box::new(operation)));
        Ok(())
    }

    fn use_condition_tables(&mut self, condition: &Condition) {
        match condition {
            Condition::Chance(_) | Condition::Share { .. } => {}
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().for_each(|part| self.use_condition_tables(part))
            }
            Condition::Truthy(value) => self.use_tables(value),
            Condition::Compare(left, _, right) | Condition::Contains(left, right) => {
                [left, right].into_iter().for_each(|side| self.use_tables(side));
            }
            Condition::Not(inner) => self.use_condition_tables(inner),
        }
    }

    fn use_think_tables(&mut self, think: &Think) {
        if let Think::Filled(time) = think {
            self.use_tables(time);
        }
    }

    fn use_tables(&mut self, template: &Template) {
        self.tables.extend(template.tables());
    }
}
