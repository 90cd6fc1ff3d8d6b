//! The order of things: a thread group's iteration, its samplers, and the controllers that run their children in turn.

use super::scope::{Loop, Opening, Scope, is_a_step, steps_of};
use super::script::Logic;
use super::text::Text;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Step};
use crate::jmeter::tree::{Action, Controller, Element, Kind, Timer};

/// A variable of the plan's own in which a controller keeps its state, and the value that it begins with.
#[derive(Clone)]
pub(super) struct State {
    pub name: String,
    pub first: &'static str,
}

impl State {
    pub fn set(&self, place: &str, value: &str) -> Step {
        Step::plain(place, "set", Map::default().with(&self.name, value))
    }

    pub fn reset(&self, place: &str) -> Step {
        self.set(place, self.first)
    }
}

/// The steps, to be done only if the condition holds.
pub(super) fn only_if(place: &str, condition: &Logic, steps: Vec<Step>) -> Vec<Step> {
    match condition.written() {
        Ok(condition) => Step::around(Map::at(place).with("if", condition), steps),
        Err(true) => steps,
        Err(false) => Vec::new(),
    }
}

pub(super) fn never_true(element: &Element) -> Vec<Step> {
    vec![Step::Comment(format!("The condition of {:?} is never true.", element.name))]
}

impl<'a> Lowering<'a> {
    /// A thread group's `once` steps, and those of each iteration. Its `elements` include the test plan's own.
    pub(super) fn iteration(
        &mut self,
        group: &Element,
        elements: &[&'a Element],
        may_have_once: bool,
    ) -> (Vec<Step>, Vec<Step>) {
        let (scope, openings) = (Scope::of_group().with(elements), self.openings(elements));
        let children: Vec<&Element> = elements.iter().copied().filter(|child| is_a_step(child)).collect();
        let is_once =
            |child: &&&Element| may_have_once && matches!(*child.kind, Kind::Controller(Controller::Once));
        let (first_ones, others) = children.split_at(children.iter().take_while(is_once).count());
        let once: Vec<Step> =
            first_ones.iter().flat_map(|child| self.block(child, &scope.scaled(0.0))).collect();
        let steps = self.steps(others, &scope);
        let mut start = std::mem::take(&mut self.group.start);
        for opening in openings {
            match opening {
                Opening::Row(row) if once.is_empty() && row.goes_without_saying(&self.group.read) => {}
                opening => start.extend(opening.steps()),
            }
        }
        if once.is_empty() {
            return (once, [start, steps].concat());
        }
        // The first iteration has the row and the counts that its `once` steps had.
        let later = Step::around(Map::at(&group.place).with("if", "${iteration()} > 1"), start.clone());
        ([start, once].concat(), [later, steps].concat())
    }

    fn steps(&mut self, elements: &[&'a Element], scope: &Scope<'a>) -> Vec<Step> {
        let mut steps = Vec::new();
        for (index, element) in elements.iter().enumerate() {
            let own = self.step(element, scope);
            // Nothing has been sent since the guard let the first one through.
            steps.extend(match scope.guard.as_ref().filter(|_| index > 0) {
                Some(guard) => only_if(&element.place, guard, own),
                None => own,
            });
        }
        steps
    }

    /// All that a controller holds, for one round.
    pub(super) fn block(&mut self, controller: &'a Element, outer: &Scope<'a>) -> Vec<Step> {
        let (scope, opening) = self.enter(controller, outer);
        [opening, self.steps(&steps_of(controller), &scope)].concat()
    }

    pub(super) fn step(&mut self, element: &'a Element, outer: &Scope<'a>) -> Vec<Step> {
        self.place.clone_from(&element.place);
        let outcome = match &*element.kind {
            Kind::Controller(controller) => self.controller(element, controller, outer),
            Kind::Assignment(pairs) => self.parameters(
                &pairs.iter().map(|(name, value)| (name.clone(), vec![value.clone()])).collect::<Vec<_>>(),
            ),
            _ => Ok(self.sampler(element, outer)),
        };
        outcome.unwrap_or_else(|gap| {
            self.pending.clear();
            vec![self.leave_out(element, &gap)]
        })
    }

    fn sampler(&mut self, element: &'a Element, outer: &Scope<'a>) -> Vec<Step> {
        let (scope, mut steps) = (outer.with(&Vec::from_iter(&element.children)), Vec::new());
        // Pre-processors come before timers, which may use what they set.
        let (first, others): (Vec<_>, Vec<_>) =
            scope.outermost_first().partition(|other| matches!(*other.kind, Kind::Parameters { .. }));
        for other in first.into_iter().chain(others) {
            self.place.clone_from(&other.place);
            let outcome = match &*other.kind {
                Kind::Parameters { values, .. } => {
                    self.shared(other.id().to_string(), |lowering| lowering.parameters(values))
                }
                Kind::Timer(timer) => self.think(timer).map(Vec::from_iter),
                Kind::Pace(_) => {
                    match self.group.paced.iter_mut().find(|(known, _)| known.id() == other.id()) {
                        Some((_, count)) => *count += scope.times,
                        None => self.group.paced.push((other.clone(), scope.times)),
                    }
                    continue;
                }
                _ => continue,
            };
            let own = outcome.unwrap_or_else(|gap| vec![self.leave_out(other, &gap)]);
            steps.extend(self.pending.drain(..).chain(own));
        }
        self.place.clone_from(&element.place);
        let outcome = match &*element.kind {
            Kind::Sampler(http) => {
                self.request(element, http, &scope).inspect(|_| self.group.samplers += scope.times)
            }
            Kind::Action(action) => self.action(action, &scope),
            Kind::Unsupported { cause, .. } => Err(cause.clone()),
            _ => Ok(Vec::new()),
        };
        let pending = std::mem::take(&mut self.pending);
        steps.extend(
            outcome.map_or_else(|gap| vec![self.leave_out(element, &gap)], |own| [pending, own].concat()),
        );
        steps
    }

    fn action(&mut self, action: &Action, scope: &Scope) -> Result<Vec<Step>, Gap> {
        let what = match (action, scope.innermost) {
            (Action::Pause(time), _) => {
                return self
                    .think(&Timer::Even { least: time.clone(), range: String::new() })
                    .map(Vec::from_iter);
            }
            (Action::Debug, _) => {
                if self.learned.wanted.contains(&(self.index, "JMeterThread.last_sample_ok".to_owned())) {
                    self.warn("a Debug Sampler does not count as the last sample, as it does in JMeter");
                }
                let readers = scope
                    .own()
                    .iter()
                    .filter(|one| matches!(*one.kind, Kind::Extractor(_) | Kind::Assertion(_)));
                return Ok(readers
                    .map(|one| self.leave_out(one, "a Debug Sampler has no response to read"))
                    .collect());
            }
            (Action::Stop("round" | "loop"), Loop::Runtime) => {
                return Err("a loop cannot be left from within a Runtime Controller".to_owned());
            }
            (Action::Stop("round"), Loop::ThreadGroup) => "iteration",
            (Action::Stop("loop"), Loop::ThreadGroup) => self.end_of_thread(),
            (Action::Stop("user"), _) => self.end_of_thread(),
            (Action::Stop(what), _) => what,
        };
        self.group.may_stop_test |= what == "test";
        Ok(vec![Step::plain(&self.place, "stop", what)])
    }

    /// What a plan stops where JMeter stops a thread.
    pub(super) fn end_of_thread(&self) -> &'static str {
        if self.group.has_new_threads { "iteration" } else { "user" }
    }

    fn controller(
        &mut self,
        element: &'a Element,
        controller: &'a Controller,
        scope: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let head = |key: &str, value: String| Map::at(&element.place).with(key, value);
        // Without a head, the steps are simply done.
        let (head, scope) = match controller {
            Controller::Loop(times) => return self.repeat(element, times, scope),
            Controller::SingleLoop(times) => {
                let steps = self.repeat(element, times, &scope.scaled(self.share_of_first_times()))?;
                return Ok(self.first_time(element, steps).1);
            }
            Controller::While(condition) => return self.while_loop(element, condition, scope),
            Controller::Runtime(seconds) => return self.runtime(element, seconds, scope),
            Controller::ForEach { list, item, separator, start, end } => {
                return self.for_each(element, [list, item, start, end], *separator, scope);
            }
            Controller::Random { by_sampler } => return Ok(self.random(element, *by_sampler, scope)),
            Controller::RandomOrder => return Ok(self.random_order(element, scope)),
            Controller::Interleave { by_sampler, staggered } => {
                return Ok(self.interleave(element, *by_sampler, *staggered, scope));
            }
            Controller::Switch(value) => return self.switch(element, value, scope),
            Controller::If { condition, is_script, before_each } => {
                let condition = self.condition(condition, *is_script, false)?;
                return self.conditional(element, &condition, *before_each, scope);
            }
            Controller::Once => {
                let steps = self.block(element, &scope.scaled(self.share_of_first_times()));
                let (state, steps) = self.first_time(element, steps);
                self.group.states.push((element.id(), state));
                return Ok(steps);
            }
            Controller::Simple => (None, scope.clone()),
            Controller::Transaction { includes_timers, is_parent } => {
                if *is_parent
                    && element.children.iter().any(|child| matches!(*child.kind, Kind::Assertion(_)))
                {
                    self.warn("its assertions are applied to its samplers, and not also to the transaction as a whole");
                }
                let head = head("group", element.name.clone())
                    .with_any("include_think", includes_timers.then_some(true));
                (Some(head), scope.clone())
            }
            Controller::Percent { percent, per_user } => {
                let percent = self.number(percent)?.unwrap_or(100.0).clamp(0.0, 100.0);
                let condition = format!("exactly {percent}%{}", if *per_user { " per user" } else { "" });
                let share = if *per_user && self.group.has_new_threads {
                    f64::from(percent > 50.0)
                } else {
                    percent / 100.0
                };
                (Some(head("if", condition)).filter(|_| percent < 100.0), scope.scaled(share))
            }
            Controller::Times { times, per_user } => {
                let (counter, times) =
                    (if *per_user { "user_counter" } else { "counter" }, self.number(times)?.unwrap_or(1.0));
                (Some(head("if", format!("${{{counter}()}} <= {times}"))), scope.scaled(0.0))
            }
        };
        let (before, steps) = (std::mem::take(&mut self.pending), self.block(element, &scope));
        Ok([before, if let Some(head) = head { Step::around(head, steps) } else { steps }].concat())
    }

    /// In how many of all iterations a thread comes to something for the first time.
    fn share_of_first_times(&self) -> f64 {
        f64::from(self.group.has_new_threads)
    }

    pub(super) fn state(&mut self, element: &Element, wish: &str, first: &'static str) -> State {
        let name = self.name_for(format!("{wish} {}", element.id()), wish);
        self.initial.insert(name.clone(), first.to_owned());
        State { name, first }
    }

    /// The steps, to be done until the user has once come to their end.
    fn first_time(&mut self, element: &Element, mut steps: Vec<Step>) -> (State, Vec<Step>) {
        let state = self.state(element, "first_time", "true");
        steps.extend(draft::does_anything(&steps).then(|| state.set(&element.place, "false")));
        let steps = Step::around(Map::at(&element.place).with("if", format!("${{{}}}", state.name)), steps);
        (state, steps)
    }

    fn conditional(
        &mut self,
        element: &'a Element,
        condition: &Logic,
        before_each: bool,
        outer: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let before = std::mem::take(&mut self.pending);
        let written = match condition.written() {
            Ok(written) => written,
            Err(true) => return Ok([before, self.block(element, outer)].concat()),
            Err(false) => return Ok(never_true(element)),
        };
        if before_each && (condition.changes_by_itself() || !before.is_empty()) {
            return Err("IfController.evaluateAll cannot go with a condition that counts or draws at random"
                .to_owned());
        }
        self.group.is_rough = true;
        let mut scope = if before_each { outer.guarded_by(condition)? } else { outer.clone() };
        scope.is_conditional = true;
        let outside = self.group.states.len();
        let mut steps = self.block(element, &scope);
        // Whenever the condition is false, JMeter makes the controllers within begin anew.
        let resets: Vec<Step> =
            self.group.states[outside..].iter().map(|(_, state)| state.reset(&element.place)).collect();
        if before_each {
            steps.extend(only_if(&element.place, &condition.not()?, resets.clone()));
        }
        let mut steps = Step::around(Map::at(&element.place).with("if", written), steps);
        if let [Step::Other(_, lists)] = &mut steps[..] {
            lists.extend((!resets.is_empty()).then_some(("else", resets)));
        }
        Ok([before, steps].concat())
    }

    /// The number of the thread in its group, from 1.
    pub(super) fn thread_number(&mut self) -> Text {
        if !self.group.has_new_threads {
            return Text::slot("member()", true);
        }
        let name = self.name_for(format!("thread {}", self.group.id), "thread");
        if self.group.read.insert(format!("thread number {name}")) {
            let next = Map::default().with(&name, format!("${{counter(\"{name}\")}}"));
            self.group.start.push(Step::plain(&self.place, "set", next));
        }
        Text::slot(name, true)
    }

    /// The number of the thread's iteration, from 1.
    pub(super) fn iteration_number(&self) -> Text {
        if self.group.has_new_threads { Text::plain("1") } else { Text::slot("iteration()", true) }
    }

    /// A thread that does not go on after a failure never finds that its last sample failed.
    pub(super) fn last_sample_ok(&self) -> Text {
        if self.group.goes_on { Text::slot("last_ok()", true) } else { Text::plain("true") }
    }
}
