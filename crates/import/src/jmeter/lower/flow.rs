//! Scope and order: which elements apply to which samplers, and what controllers make of their children.

use super::text::{Piece, Text};
use super::variables::Binding;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Step};
use crate::jmeter::tree::{Action, Controller, Element, Kind, Timer};

/// As good as for ever.
const ENDLESS: u64 = 1_000_000_000;

#[derive(Clone)]
pub(super) struct Scope<'a> {
    /// All that applies to a sampler here, the outermost first.
    pub elements: Vec<&'a Element>,
    /// How many times a sampler here is reached in an iteration.
    pub times: f64,
    /// The innermost loop's variable for the number of its round, and the place of that loop.
    round: (String, String),
    /// How many of the elements were there before the last were taken in.
    outer: usize,
}

/// What the elements of a controller do at the start of each of its rounds.
#[derive(Default)]
pub(super) struct Around {
    tables: Vec<String>,
    steps: Vec<Step>,
}

impl Scope<'_> {
    pub fn of_group() -> Self {
        Self { elements: Vec::new(), times: 1.0, round: ("iteration()".to_owned(), String::new()), outer: 0 }
    }

    /// Whether an element in a sampler's scope is for other samplers too.
    pub fn is_shared(&self, element: &Element) -> bool {
        self.elements[..self.outer].iter().any(|known| std::ptr::eq(*known, element))
    }

    fn is_looped(&self) -> bool {
        !self.round.1.is_empty()
    }

    #[must_use]
    fn scaled(&self, factor: f64) -> Self {
        Self { times: self.times * factor, ..self.clone() }
    }
}

fn is_a_step(element: &Element) -> bool {
    matches!(
        *element.kind,
        Kind::Controller(_)
            | Kind::Sampler(_)
            | Kind::Action(_)
            | Kind::Assignment(_)
            | Kind::Unsupported { samples: true, .. }
    )
}

fn next_rows(place: &str, tables: &[String]) -> Vec<Step> {
    tables.iter().map(|table| Step::plain(place, "next_row", &table[..])).collect()
}

impl<'a> Lowering<'a> {
    /// Takes in those of `children` that are not steps.
    pub(super) fn enter(&mut self, outer: &Scope<'a>, children: Vec<&'a Element>) -> (Scope<'a>, Around) {
        let (mut scope, mut around) =
            (Scope { outer: outer.elements.len(), ..outer.clone() }, Around::default());
        for element in children.into_iter().filter(|element| !is_a_step(element)) {
            self.place.clone_from(&element.place);
            let outcome = match &*element.kind {
                Kind::Csv(csv) => self.csv(element, csv).map(|table| around.tables.push(table)),
                Kind::Counter(counter) => {
                    let round = counter
                        .restarts_each_iteration
                        .then(|| if outer.is_looped() { self.round(outer) } else { "1".to_owned() });
                    self.counter(counter, round.as_deref()).map(|step| around.steps.push(step))
                }
                Kind::Parameters { values, each_iteration: true } => {
                    self.parameters(values).map(|steps| around.steps.extend(steps))
                }
                Kind::Unsupported { cause, .. } => Err(cause.clone()),
                kind => {
                    match kind {
                        Kind::Cookies { clearing, .. } => self.group.cookies = Some(*clearing),
                        Kind::Cache { clearing, uses_expiry } => {
                            self.group.cache = Some((*clearing, *uses_expiry))
                        }
                        _ => {}
                    }
                    scope.elements.push(element);
                    Ok(())
                }
            };
            around.steps.extend(outcome.err().map(|gap| self.leave_out(element, &gap)));
        }
        (scope, around)
    }

    /// The number of the innermost loop's round, which that loop will then be made to keep.
    fn round(&mut self, scope: &Scope) -> String {
        self.learned.wanted.insert((self.index, scope.round.1.clone()));
        scope.round.0.clone()
    }

    /// A thread group's `once` steps, and those of each iteration.
    pub(super) fn iteration(
        &mut self,
        group: &'a Element,
        scope: &Scope<'a>,
        around: Around,
    ) -> (Vec<Step>, Vec<Step>) {
        let children: Vec<&Element> = group.children.iter().filter(|child| is_a_step(child)).collect();
        let first_ones = children
            .iter()
            .take_while(|child| matches!(*child.kind, Kind::Controller(Controller::Once)))
            .count();
        let mut once: Vec<Step> =
            children[..first_ones].iter().flat_map(|child| self.block(child, &scope.scaled(0.0))).collect();
        let mut steps = self.steps(&children[first_ones..], scope);
        if once.is_empty() {
            return (once, [around.steps, steps].concat());
        }
        // The first iteration has the row and the counts that its `once` steps had.
        let start = [next_rows(&group.place, &around.tables), around.steps].concat();
        once.splice(..0, start.clone());
        steps.splice(..0, Step::around(Map::at(&group.place).with("if", "${iteration()} > 1"), start));
        (once, steps)
    }

    fn steps(&mut self, elements: &[&'a Element], scope: &Scope<'a>) -> Vec<Step> {
        elements.iter().flat_map(|element| self.step(element, scope)).collect()
    }

    /// All that a controller holds, for one round.
    fn block(&mut self, controller: &'a Element, outer: &Scope<'a>) -> Vec<Step> {
        let (scope, around) = self.enter(outer, controller.children.iter().collect());
        let steps = self
            .steps(&controller.children.iter().filter(|child| is_a_step(child)).collect::<Vec<_>>(), &scope);
        [next_rows(&controller.place, &around.tables), around.steps, steps].concat()
    }

    fn step(&mut self, element: &'a Element, outer: &Scope<'a>) -> Vec<Step> {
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
        let (scope, around) = self.enter(outer, element.children.iter().collect());
        let mut steps = [next_rows(&element.place, &around.tables), around.steps].concat();
        for other in &scope.elements {
            self.place.clone_from(&other.place);
            let outcome = match &*other.kind {
                Kind::Parameters { values, .. } => self.parameters(values),
                Kind::Timer(timer) => self.think(timer).map(Vec::from_iter),
                Kind::Pace(_) => {
                    match self.group.paced.iter_mut().find(|(known, _)| known.place == other.place) {
                        Some((_, count)) => *count += scope.times,
                        None => self.group.paced.push(((*other).clone(), scope.times)),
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
            Kind::Action(Action::Pause(time)) => {
                self.think(&Timer::Even { least: time.clone(), range: String::new() }).map(Vec::from_iter)
            }
            Kind::Action(Action::Stop("round" | "loop")) if !scope.is_looped() => {
                Ok(vec![Step::plain(&element.place, "stop", "iteration")])
            }
            Kind::Action(Action::Stop(what)) => Ok(vec![Step::plain(&element.place, "stop", *what)]),
            Kind::Unsupported { cause, .. } => Err(cause.clone()),
            _ => Ok(Vec::new()),
        };
        let pending = std::mem::take(&mut self.pending);
        steps.extend(
            outcome.map_or_else(|gap| vec![self.leave_out(element, &gap)], |own| [pending, own].concat()),
        );
        steps
    }

    fn think(&mut self, timer: &Timer) -> Result<Option<Step>, Gap> {
        let time = |ms: f64| draft::time(ms.max(0.0) / 1e3);
        let mut ms = |written: &str| self.number(written).map(|ms| ms.unwrap_or(0.0));
        let think = match timer {
            Timer::Normal { mean, deviation } => {
                format!("normal({}, {})", time(ms(mean)?), time(ms(deviation)?.abs()))
            }
            // With a mean of hundreds, as it has in milliseconds, a Poisson distribution is a normal one.
            Timer::Poisson { least, mean } => {
                format!("normal({}, {})", time(ms(least)? + ms(mean)?), time(ms(mean)?.sqrt()))
            }
            Timer::Even { least, range } => match (ms(range)?.abs(), self.text(least.trim())?) {
                (0.0, fixed) if fixed.known().is_some() => time(self.number(least)?.unwrap_or(0.0)),
                (range, fixed) if fixed.known().is_some() => {
                    let least = self.number(least)?.unwrap_or(0.0);
                    format!("{}..{}", time(least), time(least + range))
                }
                (0.0, later) => drawn(&later).map_or(later.template() + "ms", |(least, most)| {
                    format!("{}..{}", time(least), time(most))
                }),
                (range, later) => format!("${{sum({}, random(0, {}))}}ms", later.argument(), range as u64),
            },
        };
        Ok((think != "0s").then(|| Step::plain(&self.place, "think", think)))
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
            Controller::Simple => (None, scope.clone()),
            Controller::Transaction => (Some(head("group", element.name.clone())), scope.clone()),
            Controller::Loop(times) => return self.repeat(element, times, scope),
            Controller::ForEach { list, item, separator } => {
                return self.for_each(element, list, item, *separator, scope);
            }
            Controller::Random => return Ok(self.one_of(element, None, scope)),
            Controller::Interleave { shared } => {
                return Ok(self.one_of(
                    element,
                    Some(if *shared { "sequential" } else { "per-user" }),
                    scope,
                ));
            }
            Controller::Switch(value) => return self.switch(element, value, scope),
            Controller::Once => {
                (Some(head("if", format!("${{{}}} == 1", self.round(scope)))), scope.scaled(0.0))
            }
            Controller::If { condition, is_script } => {
                match self.condition(condition, *is_script, false)?.written() {
                    Ok(condition) => {
                        self.group.is_rough = true;
                        (Some(head("if", condition)), scope.clone())
                    }
                    Err(true) => (None, scope.clone()),
                    Err(false) => {
                        return Ok(vec![Step::Comment(format!(
                            "The condition of {:?} is never true.",
                            element.name
                        ))]);
                    }
                }
            }
            Controller::Percent(percent) => {
                let percent = self.number(percent)?.unwrap_or(0.0).clamp(0.0, 100.0);
                (
                    Some(head("if", format!("exactly {percent}%"))).filter(|_| percent < 100.0),
                    scope.scaled(percent / 100.0),
                )
            }
            Controller::Times { times, per_user } => {
                let (counter, times) =
                    (if *per_user { "user_counter" } else { "counter" }, self.number(times)?.unwrap_or(0.0));
                (Some(head("if", format!("${{{counter}()}} <= {times}"))), scope.scaled(0.0))
            }
            Controller::While(condition) => {
                let condition = match condition.trim() {
                    "" | "LAST" => Ok("${last_ok()}".to_owned()),
                    written => self.condition(written, false, true)?.written(),
                };
                return Ok(match condition {
                    Ok(condition) => self.counted_while(element, condition, scope),
                    Err(true) => self.repeat(element, "-1", scope)?,
                    Err(false) => {
                        vec![Step::Comment(format!("The condition of {:?} is never true.", element.name))]
                    }
                });
            }
            Controller::Runtime(seconds) => {
                let (ms, name) = (
                    self.number(seconds)?.unwrap_or(0.0) * 1e3,
                    self.name_for(format!("until {}", element.place), "until"),
                );
                self.pending.push(Step::plain(
                    &element.place,
                    "set",
                    Map::default().with(&name, format!("${{sum(time(ms), {})}}", ms as i64)),
                ));
                return Ok(self.counted_while(element, format!("${{time(ms)}} < ${{{name}}}"), scope));
            }
        };
        let (before, steps) = (std::mem::take(&mut self.pending), self.block(element, &scope));
        Ok([before, if let Some(head) = head { Step::around(head, steps) } else { steps }].concat())
    }

    /// The scope within a loop, and the variable for the number of its round if anything reads that.
    fn looped(&mut self, element: &Element, outer: &Scope<'a>, times: f64) -> (Scope<'a>, Option<String>) {
        let round = self.name_for(format!("round {}", element.place), "round");
        let is_read = self.bind_round(&element.name, &round)
            || self.learned.wanted.contains(&(self.index, element.place.clone()));
        (
            Scope { round: (round.clone(), element.place.clone()), ..outer.scaled(times) },
            is_read.then_some(round),
        )
    }

    fn repeat(&mut self, element: &'a Element, times: &str, outer: &Scope<'a>) -> Result<Vec<Step>, Gap> {
        let text = self.text(times.trim())?;
        let known = text.known().map(|_| self.number(times)).transpose()?.map(|times| times.unwrap_or(0.0));
        let known = known.map(|times| if times < 0.0 { ENDLESS } else { ENDLESS.min(times as u64) });
        if known == Some(0) {
            return Ok(vec![Step::Comment(format!("{:?} loops no times.", element.name))]);
        }
        self.group.is_rough |= known.is_none_or(|times| times == ENDLESS);
        let before = std::mem::take(&mut self.pending);
        let (scope, round) =
            self.looped(element, outer, known.filter(|times| *times < ENDLESS).unwrap_or(1) as f64);
        let times = if known == Some(ENDLESS) { ENDLESS.to_string() } else { text.template() };
        Ok([
            before,
            Step::around(
                Map::at(&element.place).with("repeat", times).with_any("as", round),
                self.block(element, &scope),
            ),
        ]
        .concat())
    }

    /// A loop that has no `as` for the number of its round, and so counts for itself if it must.
    fn counted(&mut self, element: &'a Element, head: Map, outer: &Scope<'a>) -> Vec<Step> {
        let (mut before, mut steps) = (std::mem::take(&mut self.pending), Vec::new());
        let (scope, round) = self.looped(element, outer, 1.0);
        if let Some(round) = round {
            before.push(Step::plain(&element.place, "set", Map::default().with(&round, "0")));
            steps.push(Step::plain(
                &element.place,
                "set",
                Map::default().with(&round, format!("${{sum({round}, 1)}}")),
            ));
        }
        self.group.is_rough = true;
        steps.extend(self.block(element, &scope));
        [before, Step::around(head, steps)].concat()
    }

    fn counted_while(&mut self, element: &'a Element, condition: String, outer: &Scope<'a>) -> Vec<Step> {
        self.counted(element, Map::at(&element.place).with("while", condition).with("most", ENDLESS), outer)
    }

    fn for_each(
        &mut self,
        element: &'a Element,
        list: &str,
        item: &str,
        separator: bool,
        outer: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let (list, item) = (self.constant(list)?, self.constant(item)?);
        if let Some(own) =
            self.list(if separator { &list } else { list.trim_end_matches('_') }).map(str::to_owned)
        {
            let head = Map::at(&element.place).with("each", own).with("as", self.assign(&item, false));
            return Ok(self.counted(element, head, outer));
        }
        // Variables that are numbered by hand make a list too.
        let numbered = (1..).map_while(|number| {
            self.bindings.get(&format!("{list}{}{number}", if separator { "_" } else { "" })).cloned()
        });
        let items: Vec<Binding> = numbered.collect();
        if items.is_empty() {
            return Err(format!(
                "{list} is no list: it is neither extracted with a match number of -1 nor numbered from 1"
            ));
        }
        let unrolled = items.into_iter().flat_map(|binding| {
            self.bindings.insert(item.clone(), binding);
            self.block(element, outer)
        });
        Ok(unrolled.collect())
    }

    /// What comes before a controller's choice, and each child that it may choose with that child's steps.
    fn branches(
        &mut self,
        element: &'a Element,
        outer: &Scope<'a>,
    ) -> (Vec<Step>, Vec<(&'a Element, Vec<Step>)>) {
        let children: Vec<&Element> = element.children.iter().filter(|child| is_a_step(child)).collect();
        let (scope, around) =
            self.enter(&outer.scaled(1.0 / children.len().max(1) as f64), element.children.iter().collect());
        let before =
            [std::mem::take(&mut self.pending), next_rows(&element.place, &around.tables), around.steps]
                .concat();
        (before, children.into_iter().map(|child| (child, self.step(child, &scope))).collect())
    }

    fn one_of(&mut self, element: &'a Element, order: Option<&str>, outer: &Scope<'a>) -> Vec<Step> {
        let (mut before, branches) = self.branches(element, outer);
        let single = |(child, mut steps): (&Element, Vec<Step>)| {
            // A branch that does nothing still takes its turn.
            if !draft::does_anything(&steps) {
                steps.push(Step::plain(&child.place, "think", "0s"));
            }
            if steps.len() == 1 { steps } else { Step::around(Map::at(&child.place), steps) }
        };
        let choices: Vec<Step> = branches.into_iter().flat_map(single).collect();
        before.extend((!choices.is_empty()).then(|| {
            Step::Other(Map::at(&element.place).with_any("order", order), vec![("one_of", choices)])
        }));
        before
    }

    /// JMeter takes the child of that number from 0, or of that name; and else the first, or the one named `default`.
    fn switch(&mut self, element: &'a Element, value: &str, outer: &Scope<'a>) -> Result<Vec<Step>, Gap> {
        let (value, chosen) =
            (self.text(value.trim())?, self.name_for(format!("switch {}", element.place), "chosen"));
        let is_number = value.is_safe() && value.known().is_none_or(|known| known.parse::<u32>().is_ok());
        self.pending.push(Step::plain(&element.place, "set", Map::default().with(&chosen, value.template())));
        let (mut steps, branches) = self.branches(element, outer);
        let default =
            branches.iter().position(|(child, _)| child.name.eq_ignore_ascii_case("default")).unwrap_or(0);
        let words = |index: usize| {
            [index.to_string()]
                .into_iter()
                .chain((!is_number).then(|| format!("\"{}\"", draft::literal(&branches[index].0.name))))
        };
        for (index, (child, own)) in branches.iter().enumerate() {
            let others = (0..branches.len()).filter(|other| *other != default).flat_map(words);
            let condition = match index == default {
                true => {
                    others.map(|word| format!("${{{chosen}}} != {word}")).collect::<Vec<_>>().join(" and ")
                }
                false => words(index)
                    .map(|word| format!("${{{chosen}}} == {word}"))
                    .collect::<Vec<_>>()
                    .join(" or "),
            };
            steps.extend(if condition.is_empty() {
                own.clone()
            } else {
                Step::around(Map::at(&child.place).with("if", condition), own.clone())
            });
        }
        Ok(steps)
    }
}

/// The ends of a number that is drawn at random between two known ones.
fn drawn(text: &Text) -> Option<(f64, f64)> {
    let [Piece::Slot(slot)] = &text.0[..] else { return None };
    let (least, most) = slot.words.strip_prefix("random(")?.strip_suffix(')')?.split_once(", ")?;
    least.parse().ok().zip(most.parse().ok())
}
