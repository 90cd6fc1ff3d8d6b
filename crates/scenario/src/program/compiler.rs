//! Lays a scenario's steps out as operations.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Condition, Fetch, Scenario, Step, Stop, Think};
use plimsoll_model::plan::template::Template;
use plimsoll_model::result::{Part, PartKind};

use super::{FetchOperation, Operation, Rounds, Routine};
use crate::content::regex;
use crate::inspect::Inspection;

const LARGEST_COPIED_BODY: usize = 16 * 1024;

#[derive(Default)]
pub(super) struct Compiler {
    pub operations: Vec<Operation>,
    pub parts: Vec<Part>,
    /// Of the scenario being compiled.
    scenario: String,
    places: HashMap<(String, bool, u8), usize>,
    in_once: bool,
    tables: BTreeSet<usize>,
    /// The tables whose rows are taken by steps.
    stepped: BTreeSet<usize>,
    /// For each loop around the step, where its rounds begin and how many groups have been opened in it.
    loops: Vec<(usize, usize)>,
}

impl Compiler {
    /// The scenario has this many `users`, who fetch `width` assets at once unless it says otherwise.
    pub fn scenario(&mut self, scenario: &Scenario, users: u32, width: u32) -> Result<Routine, Invalid> {
        (self.scenario, self.places) = (scenario.name.clone(), HashMap::new());
        let part = self.part(PartKind::Scenario, &scenario.name);
        let once = (!scenario.once.is_empty()).then_some(self.operations.len());
        self.in_once = true;
        self.steps(&scenario.once)?;
        self.operations.push(Operation::EndOnce);
        self.in_once = false;
        let kept = std::mem::take(&mut self.tables);

        let start = self.operations.len();
        let (mut steps, mut rest) = (&scenario.steps[..], Vec::new());
        while let [before @ .., Step::Think(think)] = steps {
            self.note_think(think);
            rest.push(think.clone());
            steps = before;
        }
        self.steps(steps)?;
        self.operations.push(Operation::End { rest });
        let (used, stepped) = (std::mem::take(&mut self.tables), std::mem::take(&mut self.stepped));
        let rules = &scenario.user_options.assets;
        let [only, except] = [&rules.only, &rules.except].map(|pattern| {
            pattern
                .as_deref()
                .map(regex)
                .transpose()
                .map_err(|invalid| invalid.at(format_args!("the assets of {}", scenario.name)))
        });
        Ok(Routine {
            part,
            once,
            start,
            kept_tables: kept.difference(&stepped).copied().collect(),
            tables: (&used - &kept).difference(&stepped).copied().collect(),
            stepped_tables: stepped.into_iter().collect(),
            users,
            width: rules.at_once.unwrap_or(width),
            only_assets: only?,
            except_assets: except?,
        })
    }

    fn part(&mut self, kind: PartKind, name: &str) -> usize {
        *self.places.entry((name.to_owned(), self.in_once, kind as u8)).or_insert_with(|| {
            let (name, scenario) = (name.to_owned(), self.scenario.clone());
            self.parts.push(Part { kind, name, scenario, once: self.in_once, ..Part::default() });
            self.parts.len() - 1
        })
    }

    fn steps(&mut self, steps: &[Step]) -> Result<(), Invalid> {
        steps.iter().try_for_each(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> Result<(), Invalid> {
        match step {
            Step::Fetch(fetch) => self.fetch(fetch)?,
            Step::Think(think) => {
                self.note_think(think);
                self.operations.push(Operation::Think(think.clone()));
            }
            Step::Set(variable, template) => {
                self.note_tables(template);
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
                self.note_tables(times);
                self.a_loop(Rounds::Times { times: times.clone(), round: *round }, steps)?;
            }
            Step::Each { list, item, steps } => {
                self.a_loop(Rounds::Each { list: *list, item: *item }, steps)?
            }
            Step::While { condition, most, steps } => {
                self.note_condition(condition);
                self.a_loop(Rounds::While { condition: condition.clone(), most: *most }, steps)?;
            }
            Step::OneOf { order, counter, branches } => {
                let (choice, mut starts, mut ends) = (self.leave_gap(), Vec::new(), Vec::new());
                for branch in branches {
                    starts.push(self.operations.len());
                    self.steps(branch)?;
                    ends.push(self.leave_gap());
                }
                let exit = self.operations.len();
                ends.into_iter().for_each(|end| self.operations[end] = Operation::Jump(exit));
                self.operations[choice] = Operation::Branch { order: *order, counter: *counter, starts };
            }
            Step::Shuffle { counter, branches } => {
                self.operations.push(Operation::Shuffle { counter: *counter, branches: branches.len() });
                let (top, mut starts) = (self.leave_gap(), Vec::new());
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
                let take = self.leave_gap();
                self.steps(then)?;
                let skip = self.leave_gap();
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
                self.note_condition(condition);
                let test = self.leave_gap();
                self.steps(then)?;
                let skip = self.leave_gap();
                self.operations[test] = Operation::JumpUnless(condition.clone(), self.operations.len());
                self.steps(otherwise)?;
                self.operations[skip] = Operation::Jump(self.operations.len());
            }
        }
        Ok(())
    }

    fn a_loop(&mut self, rounds: Rounds, steps: &[Step]) -> Result<(), Invalid> {
        self.operations.push(Operation::Loop);
        let top = self.leave_gap();
        self.loops.push((top, 0));
        self.steps(steps)?;
        self.loops.pop();
        self.operations.push(Operation::Jump(top));
        self.operations[top] = Operation::Round { rounds, exit: self.operations.len() };
        Ok(())
    }

    /// Holds the place of a jump whose destination is not known yet.
    fn leave_gap(&mut self) -> usize {
        self.operations.push(Operation::Jump(usize::MAX));
        self.operations.len() - 1
    }

    fn fetch(&mut self, fetch: &Arc<Fetch>) -> Result<(), Invalid> {
        fetch.templates().into_iter().for_each(|template| self.note_tables(template));
        let fixed_target = fetch.url.fixed().map(|url| String::from_utf8_lossy(url).parse()).transpose();
        let fixed_body = fetch.body.as_ref().and_then(|body| body.fixed());
        let operation = FetchOperation {
            part: self.part(if fetch.page { PartKind::Page } else { PartKind::Request }, &fetch.name),
            inspection: Inspection::compile(fetch)?,
            fixed_target: fixed_target.map_err(|invalid: Invalid| invalid.at(&fetch.place))?,
            fixed_body: fixed_body
                .filter(|body| body.len() > LARGEST_COPIED_BODY)
                .map(|body| Arc::new(body.to_vec())),
            fetch: fetch.clone(),
        };
        self.operations.push(Operation::Fetch(Box::new(operation)));
        Ok(())
    }

    fn note_condition(&mut self, condition: &Condition) {
        match condition {
            Condition::Chance(_) | Condition::Share { .. } => {}
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().for_each(|part| self.note_condition(part))
            }
            Condition::Truthy(value) => self.note_tables(value),
            Condition::Compare(left, _, right) | Condition::Contains(left, right) => {
                [left, right].into_iter().for_each(|side| self.note_tables(side));
            }
            Condition::Not(inner) => self.note_condition(inner),
        }
    }

    fn note_think(&mut self, think: &Think) {
        if let Think::Filled(time) = think {
            self.note_tables(time);
        }
    }

    fn note_tables(&mut self, template: &Template) {
        self.tables.extend(template.tables());
    }
}
