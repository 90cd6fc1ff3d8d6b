//! The controllers that go round: Loop, While, Runtime and ForEach.

use super::flow::{never_true, only_if};
use super::scope::{Loop, Scope};
use super::script::Logic;
use super::text::Text;
use super::variables::Binding;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Step};
use crate::jmeter::tree::{Action, Controller, Element, Kind};

/// As good as for ever.
pub(super) const ENDLESS: u64 = 1_000_000_000;

impl<'a> Lowering<'a> {
    /// The variable for the number of a loop's round, and whether the file reads that.
    fn round_of(&mut self, element: &Element) -> (String, bool) {
        let round = self.name_for(format!("round {}", element.id()), "round");
        let is_read = self.bind_round(&element.name, Text::slot(&round, true));
        (round, is_read)
    }

    /// One round, which ends the loop at once if a controller around it has ended.
    fn round(&mut self, element: &'a Element, scope: &Scope<'a>) -> Result<Vec<Step>, Gap> {
        let mut steps = self.block(element, scope);
        if let Some(guard) = scope.guard.as_ref().filter(|_| draft::does_anything(&steps)) {
            let leave = vec![Step::plain(&element.place, "stop", "loop")];
            steps.extend(only_if(&element.place, &guard.not()?, leave));
        }
        Ok(steps)
    }

    /// Each time that a Loop or While Controller begins, so do the Once Only Controllers directly in it.
    fn restarts(&self, element: &Element) -> Vec<Step> {
        let onces =
            element.children.iter().filter(|child| matches!(*child.kind, Kind::Controller(Controller::Once)));
        let states = onces.filter_map(|once| self.group.states.iter().find(|(id, _)| *id == once.id()));
        states.map(|(_, state)| state.reset(&element.place)).collect()
    }

    pub(super) fn repeat(
        &mut self,
        element: &'a Element,
        times: &str,
        outer: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let text = self.text(times.trim())?;
        let known = text.known().map(|_| self.number(times)).transpose()?.map(|times| times.unwrap_or(0.0));
        let known = known.map(|times| if times < 0.0 { ENDLESS } else { ENDLESS.min(times as u64) });
        if known == Some(0) {
            return Ok(vec![Step::Comment(format!("{:?} loops no times.", element.name))]);
        }
        self.group.is_rough |= known.is_none_or(|times| times == ENDLESS);
        let (before, (round, is_read)) = (std::mem::take(&mut self.pending), self.round_of(element));
        let may_end = outer.guard.is_some() || may_stop(element);
        let scope = outer.scaled(known.filter(|times| *times < ENDLESS || !may_end).unwrap_or(1) as f64);
        let times = if known == Some(ENDLESS) { ENDLESS.to_string() } else { text.template() };
        let head = Map::at(&element.place).with("repeat", times).with_any("as", is_read.then_some(round));
        let steps = self.round(element, &scope.in_loop(Loop::Controller))?;
        Ok([before, self.restarts(element), Step::around(head, steps)].concat())
    }

    /// A loop that has no `as` for the number of its round, and so counts for itself if the file or its head `needs` that.
    /// Rounds for which `wanted` does not hold are empty.
    fn counted(
        &mut self,
        element: &'a Element,
        head: Map,
        (needs_count, wanted): (bool, &Logic),
        scope: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let (mut before, (round, is_read)) = (std::mem::take(&mut self.pending), self.round_of(element));
        let mut steps = only_if(&element.place, wanted, self.round(element, scope)?);
        if (needs_count || is_read) && draft::does_anything(&steps) {
            let set = |value: &str| Step::plain(&element.place, "set", Map::default().with(&round, value));
            before.push(set("0"));
            steps.insert(0, set(&format!("${{sum({round}, 1)}}")));
        }
        self.group.is_rough = true;
        Ok([before, Step::around(head, steps)].concat())
    }

    pub(super) fn while_loop(
        &mut self,
        element: &'a Element,
        written: &str,
        outer: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let last_ok = Logic::compare(self.last_sample_ok(), "==", Text::plain("true"));
        let is_blank = written.trim().is_empty();
        let condition = match written.trim() {
            // A blank one is not judged before the first round.
            "" => Logic::compare(Text::slot(self.round_of(element).0, true), "==", Text::plain("0"))
                .or(&last_ok),
            word if word.eq_ignore_ascii_case("last") => last_ok,
            written => self.condition(written, false, true)?,
        };
        if !self.pending.is_empty() {
            return Err("a function in its condition cannot keep its value in a variable".to_owned());
        }
        if condition.changes_by_itself() {
            self.warn("its condition is worked out once between two rounds, where JMeter does so twice");
        }
        let head = match condition.written() {
            Ok(condition) => Map::at(&element.place).with("while", condition).with("most", ENDLESS),
            Err(true) => return self.repeat(element, "-1", outer),
            Err(false) => return Ok(never_true(element)),
        };
        let steps = self.counted(
            element,
            head,
            (is_blank, &Logic::constant(true)),
            &outer.in_loop(Loop::Controller),
        )?;
        Ok([self.restarts(element), steps].concat())
    }

    /// The time is looked at before each sampler.
    pub(super) fn runtime(
        &mut self,
        element: &'a Element,
        seconds: &str,
        outer: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let ms = self.number(seconds)?.unwrap_or(0.0) * 1e3;
        let until = self.name_for(format!("until {}", element.id()), "until");
        let end = Map::default().with(&until, format!("${{sum(time(ms), {})}}", ms as i64));
        self.pending.push(Step::plain(&element.place, "set", end));
        let has_time = Logic::compare(Text::slot("time(ms)", true), "<", Text::slot(until, true));
        let head = Map::at(&element.place).with_any("while", has_time.written().ok()).with("most", ENDLESS);
        // It goes round as often as it can, so no rate of iterations could limit its samplers.
        let rounds = if ms > 0.0 { ENDLESS as f64 } else { 0.0 };
        let scope = outer.guarded_by(&has_time)?.in_loop(Loop::Runtime).scaled(rounds);
        self.counted(element, head, (false, &Logic::constant(true)), &scope)
    }

    pub(super) fn for_each(
        &mut self,
        element: &'a Element,
        [list, item, start, end]: [&str; 4],
        separator: bool,
        outer: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let (list, item) = (self.constant(list)?, self.constant(item)?);
        if let Some(own) = self.list(if separator { &list } else { list.trim_end_matches('_') }) {
            let (round, mut wanted) = (Text::slot(self.round_of(element).0, true), Logic::constant(true));
            for (sign, bound) in [(">", start), ("<=", end)] {
                let bound = self.text(bound.trim())?;
                if !bound.is_empty() && (sign, bound.known().as_deref()) != (">", Some("0")) {
                    wanted = wanted.and(&Logic::compare(round.clone(), sign, bound))?;
                }
            }
            let head = Map::at(&element.place).with("each", own).with("as", self.assign(&item, false));
            return self.counted(
                element,
                head,
                (wanted.written().is_ok(), &wanted),
                &outer.in_loop(Loop::Controller),
            );
        }
        // Variables that are numbered by hand make a list too.
        let (start, end) = (self.number(start)?.unwrap_or(0.0), self.number(end)?.unwrap_or(f64::MAX));
        let names = (start as u32 + 1..=end as u32)
            .map(|number| (number, format!("{list}{}{number}", if separator { "_" } else { "" })));
        let items: Vec<(u32, Binding)> =
            names.map_while(|(number, name)| Some((number, self.bindings.get(&name)?.clone()))).collect();
        if items.is_empty() {
            return Err(format!(
                "{list} is no list: it is neither extracted with a match number of -1 nor numbered from 1"
            ));
        }
        self.unrolled(element, &item, items, &outer.in_loop(Loop::Controller))
    }

    /// Each item's round is written out. They stand in a loop only if something may leave that.
    fn unrolled(
        &mut self,
        element: &'a Element,
        item: &str,
        items: Vec<(u32, Binding)>,
        scope: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let (round, count, mut steps) = (self.round_of(element).0, items.len(), Vec::new());
        let is_loop = scope.guard.is_some() || may_leave(element);
        for (index, (number, binding)) in items.into_iter().enumerate() {
            self.bindings.insert(item.to_owned(), binding);
            self.bind_round(&element.name, Text::plain(number.to_string()));
            let own = self.round(element, scope)?;
            let head = Map::at(&element.place).with("if", format!("${{{round}}} == {}", index + 1));
            steps.extend(if is_loop { Step::around(head, own) } else { own });
        }
        let head = Map::at(&element.place).with("repeat", count as u64).with("as", round);
        Ok(if is_loop { Step::around(head, steps) } else { steps })
    }
}

fn may_stop(element: &Element) -> bool {
    matches!(*element.kind, Kind::Action(Action::Stop(_))) || element.children.iter().any(may_stop)
}

fn may_leave(element: &Element) -> bool {
    matches!(*element.kind, Kind::Action(Action::Stop("round" | "loop")))
        || element.children.iter().any(may_leave)
}
