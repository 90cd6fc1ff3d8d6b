//! The controllers that choose among their children: Random, Random Order, Interleave and Switch.

use super::flow::only_if;
use super::scope::{Scope, steps_of};
use super::script::Logic;
use super::text::Text;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Step};
use crate::jmeter::tree::{Controller, Element, Kind};

/// Each child that a controller may choose, with that child's steps.
type Branches<'a> = Vec<(&'a Element, Vec<Step>)>;

/// The step that has `key` for a list of the branches, if there are any.
fn listed(head: Map, key: &'static str, branches: Branches) -> Vec<Step> {
    let single = |(child, mut steps): (&Element, Vec<Step>)| {
        // A branch that does nothing still takes its turn.
        if !draft::does_anything(&steps) {
            steps.push(Step::plain(&child.place, "think", "0s"));
        }
        if steps.len() == 1 { steps } else { Step::around(Map::at(&child.place), steps) }
    };
    let choices: Vec<Step> = branches.into_iter().flat_map(single).collect();
    Vec::from_iter((!choices.is_empty()).then(|| Step::Other(head, vec![(key, choices)])))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'a> Lowering<'a> {
    /// What comes before a controller's choice of one child, and its branches.
    fn branches(
        &mut self,
        element: &'a Element,
        by_sampler: bool,
        outer: &Scope<'a>,
    ) -> (Vec<Step>, Branches<'a>) {
        let (children, pending) = (steps_of(element), std::mem::take(&mut self.pending));
        let (scope, opening) = self.enter(element, &outer.scaled(1.0 / children.len().max(1) as f64));
        let branch = |child: &'a Element| match &*child.kind {
            Kind::Controller(Controller::Simple) if by_sampler => {
                (child, self.interleave(child, true, false, &scope))
            }
            Kind::Controller(Controller::Interleave { .. } | Controller::Random { .. }) => {
                (child, self.step(child, &scope))
            }
            kind => {
                if by_sampler && matches!(kind, Kind::Controller(_)) {
                    let cause = "all of it runs at its turn, where InterleaveControl.style has JMeter take one sampler of it";
                    self.remarks.warn(&child.place, cause);
                }
                (child, self.step(child, &scope))
            }
        };
        ([pending, opening].concat(), children.into_iter().map(branch).collect())
    }

    fn warn_of_empty_turns(&mut self, element: &Element) {
        use Controller::{If, Once, Percent, Times, While};
        for child in &element.children {
            if let Kind::Controller(If { .. } | Once | Percent { .. } | Times { .. } | While(_)) = *child.kind
            {
                let cause = "when it has nothing to send it still takes its turn, where JMeter would choose another child";
                self.remarks.warn(&child.place, cause);
            }
        }
    }

    pub(super) fn random(&mut self, element: &'a Element, by_sampler: bool, outer: &Scope<'a>) -> Vec<Step> {
        self.warn_of_empty_turns(element);
        let (before, branches) = self.branches(element, by_sampler, outer);
        [before, listed(Map::at(&element.place), "one_of", branches)].concat()
    }

    pub(super) fn random_order(&mut self, element: &'a Element, outer: &Scope<'a>) -> Vec<Step> {
        let (scope, opening) = self.enter(element, outer);
        let guard = scope.guard.clone().unwrap_or(Logic::constant(true));
        let branch = |child: &'a Element| (child, only_if(&child.place, &guard, self.step(child, &scope)));
        [
            opening,
            listed(Map::at(&element.place), "shuffle", steps_of(element).into_iter().map(branch).collect()),
        ]
        .concat()
    }

    pub(super) fn interleave(
        &mut self,
        element: &'a Element,
        by_sampler: bool,
        staggered: bool,
        outer: &Scope<'a>,
    ) -> Vec<Step> {
        self.warn_of_empty_turns(element);
        let (mut steps, branches) = self.branches(element, by_sampler, outer);
        if branches.is_empty() || !(staggered || outer.is_conditional) {
            return [steps, listed(Map::at(&element.place).with("order", "per-user"), "one_of", branches)]
                .concat();
        }
        // `one_of` can neither begin at the thread's number nor be made to begin anew, so the turns are counted here.
        let turns = self.state(element, "turns", "0");
        let first = if staggered { self.thread_number() } else { Text::plain("1") };
        let turn = format!("remainder(sum({}, {}, -2), {})", turns.name, first.argument(), branches.len());
        steps.push(turns.set(&element.place, &format!("${{sum({}, 1)}}", turns.name)));
        for (index, (child, own)) in branches.into_iter().enumerate() {
            steps.extend(Step::around(
                Map::at(&child.place).with("if", format!("${{{turn}}} == {index}")),
                own,
            ));
        }
        self.group.states.push((element.id(), turns));
        steps
    }

    /// A number takes the child of that number from 0, or else the first. A name takes the child of that name, or else
    /// the one named `default`, or else none.
    pub(super) fn switch(
        &mut self,
        element: &'a Element,
        value: &str,
        outer: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let (value, chosen) =
            (self.text(value.trim())?, self.name_for(format!("switch {}", element.id()), "chosen"));
        self.pending.push(Step::plain(&element.place, "set", Map::default().with(&chosen, value.template())));
        let (mut steps, branches) = self.branches(element, false, outer);
        let is = |sign, word: &str| Logic::compare(Text::slot(&chosen, false), sign, Text::plain(word));
        let numeric = |truth: bool| match value.is_whole_number() {
            true => Logic::constant(truth),
            false => Logic::compare(
                Text::slot(format!("is_digits({chosen})"), true),
                "==",
                Text::plain(truth.to_string()),
            ),
        };
        let names: Vec<&str> = branches.iter().map(|(child, _)| &child.name[..]).collect();
        let can_be_named = |name: &str| !value.is_whole_number() && !name.is_empty() && !is_digits(name);
        let default = names.iter().rposition(|name| name.eq_ignore_ascii_case("default"));
        for (index, (child, own)) in branches.iter().enumerate() {
            let mut condition = is("==", &index.to_string());
            if can_be_named(names[index]) && !names[..index].contains(&names[index]) {
                condition = condition.or(&is("==", names[index]));
            }
            if index == 0 {
                condition = condition.or(&numeric(true).and(&is(">=", &names.len().to_string()))?);
                condition = condition.or(&numeric(false).and(&is("==", ""))?);
            }
            if default == Some(index) {
                let others = names.iter().copied().filter(|name| can_be_named(name)).chain([""]);
                condition = condition.or(&others
                    .into_iter()
                    .try_fold(numeric(false), |all, name| all.and(&is("!=", name)))?);
            }
            steps.extend(only_if(&child.place, &condition, own.clone()));
        }
        Ok(steps)
    }
}
