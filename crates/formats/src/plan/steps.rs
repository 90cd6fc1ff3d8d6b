//! Tells what kind each step is, and reads those that send nothing themselves.

use plimsoll_model::plan::script::{Step, Stop, Think};
use plimsoll_model::plan::template::Template;
use plimsoll_model::{Invalid, units};
use serde_saphyr::Spanned;

use super::Reader;
use super::file::{self, Steps, Text};
use super::template::PLAIN;

const DEFAULT_ROUNDS: u32 = 100;
const MOST_ROUNDS: u64 = 1_000_000_000;

const REQUESTS: [&str; 9] = ["get", "head", "post", "put", "patch", "delete", "options", "url", "page"];
const OF_A_REQUEST: [&str; 19] = [
    "name",
    "headers",
    "auth",
    "query",
    "form",
    "json",
    "multipart",
    "body",
    "file",
    "base64",
    "encoding",
    "follow",
    "follow_with_get",
    "cookies",
    "timeout",
    "expect",
    "extract",
    "remember",
    "require",
];

/// The keys that may stand beside `key`, if it makes a step.
fn companions(key: &str) -> Option<Vec<&'static str>> {
    Some(match key {
        "url" => [&OF_A_REQUEST[..], &["method"]].concat(),
        "page" => [&OF_A_REQUEST[..], &["method", "assets"]].concat(),
        _ if REQUESTS.contains(&key) => OF_A_REQUEST.to_vec(),
        "think" | "set" | "shuffle" | "stop" => Vec::new(),
        "group" => vec!["steps", "require", "include_think"],
        "repeat" | "each" => vec!["steps", "as"],
        "one_of" => vec!["order"],
        "while" => vec!["steps", "most"],
        "if" | "next_row" => vec!["steps", "else"],
        "steps" => Vec::new(),
        _ => return None,
    })
}

/// The key that says what the step does.
fn kind_of(step: &file::Step) -> Result<&'static str, Invalid> {
    macro_rules! given {
        ($($field:ident)*) => { [$((stringify!($field).trim_end_matches('_'), step.$field.is_some())),*] };
    }
    let keys = given!(
        get head post put patch delete options url page think set group repeat each while_ if_ one_of shuffle next_row stop
        method name headers auth query form json multipart body file base64 assets follow timeout expect extract require
        encoding follow_with_get cookies include_think remember most as_ order steps else_
    );
    let mut keys = keys.into_iter().filter(|(_, given)| *given).map(|(key, _)| key);
    let (kind, allowed) = keys.next().and_then(|key| Some((key, companions(key)?))).ok_or_else(|| {
        Invalid::new(
            "the step does nothing",
            "give it one of get, post, page, think, set, group, repeat, each, while, if and one_of",
        )
    })?;
    match keys.find(|key| !allowed.contains(key)) {
        None => Ok(kind),
        Some(other) if other != "steps" && companions(other).is_some() => Err(Invalid::new(
            format!("{kind} and {other} are in one step"),
            "make two steps of them, each beginning with `- `",
        )),
        Some(other) => Err(Invalid::new(
            format!("{other} does not go with {kind}"),
            "move it to the step that it is for",
        )),
    }
}

fn think(text: &str) -> Result<Think, Invalid> {
    let (folded, call) =
        text.trim().strip_prefix("folded_").map_or((false, text.trim()), |rest| (true, rest));
    if let Some(both) = call.strip_prefix("normal(").and_then(|rest| rest.strip_suffix(')')) {
        let unreadable =
            || Invalid::new("normal() takes a mean and a deviation", "write it like normal(2s, 500ms)");
        let (mean, deviation) = both.split_once(',').ok_or_else(unreadable)?;
        return Ok(Think::Normal {
            mean: units::duration(mean)?,
            deviation: units::duration(deviation)?,
            folded,
        });
    }
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    // In `100..500ms` the unit is surely meant for both.
    let unit = most.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let least = if least.trim().ends_with(char::is_alphabetic) {
        least.to_owned()
    } else {
        format!("{}{unit}", least.trim())
    };
    Some(units::duration(&least)?..=units::duration(most)?)
        .filter(|range| !range.is_empty())
        .map(Think::Even)
        .ok_or_else(|| Invalid::new(format!("{text:?} ends before it begins"), "write it like 1s..3s"))
}

impl Reader<'_> {
    pub(super) fn steps(&mut self, written: &Steps) -> Result<Vec<Step>, Invalid> {
        let mut steps = Vec::new();
        written.iter().try_for_each(|step| self.step(step, &mut steps))?;
        Ok(steps)
    }

    fn step(&mut self, written: &Spanned<file::Step>, out: &mut Vec<Step>) -> Result<(), Invalid> {
        let (kind, step) = (self.at(written, kind_of)?, &written.value);
        let urls = [
            &step.get,
            &step.head,
            &step.post,
            &step.put,
            &step.patch,
            &step.delete,
            &step.options,
            &step.url,
            &step.page,
        ];
        let rounds = |text: &str| units::count_up_to(text, MOST_ROUNDS).map(|rounds| rounds as u32);
        let requirements = step.require.as_deref().unwrap_or_default();
        if let Some(url) = urls.into_iter().flatten().next() {
            let mut fetch = self.fetch(written, kind, url)?;
            fetch.headers.shrink_to_fit();
            self.require(Some(&fetch.name), requirements)?;
            out.push(Step::Fetch(fetch.into()));
        } else if let Some(time) = &step.think {
            out.push(Step::Think(self.now_or_later(time, think, Think::Filled)?));
        } else if let Some(values) = &step.set {
            for (name, value) in values {
                let template = self.at(value, |text| self.names.template(text, PLAIN))?;
                let variable = self.names.give(name).map_err(|invalid| invalid.at(self.place(value)))?;
                out.push(Step::Set(variable, template));
            }
        } else if let Some(name) = &step.group {
            self.require(Some(name), requirements)?;
            let includes_think = step.include_think.unwrap_or(false);
            out.push(Step::Group {
                name: name.clone(),
                includes_think,
                steps: self.inner_steps(written, kind)?,
            });
        } else if let Some(times) = &step.repeat {
            let known = |text: &str| rounds(text).map(|times| Template::literal(&times.to_string()));
            let times = self.now_or_later(times, known, |later| later)?;
            let round = step.as_.as_deref().map(|name| self.give(name)).transpose()?;
            out.push(Step::Repeat { times, round, steps: self.looped_steps(written, kind)? });
        } else if let Some(list) = &step.each {
            let list = self.at(list, |name| self.names.changing(name.trim_matches(['$', '{', '}'])))?;
            let unnamed = || Invalid::new("the value has no name", "add `as: NAME`").at(self.place(written));
            let item = step.as_.as_deref().ok_or_else(unnamed)?;
            out.push(Step::Each { list, item: self.give(item)?, steps: self.looped_steps(written, kind)? });
        } else if let Some(condition) = &step.while_ {
            let condition = self.at(condition, |text| self.names.condition(text))?;
            let most = self.setting(step.most.as_deref(), rounds)?.unwrap_or(DEFAULT_ROUNDS);
            out.push(Step::While { condition, most, steps: self.looped_steps(written, kind)? });
        } else if let Some(condition) = &step.if_ {
            let condition = self.at(condition, |text| self.names.condition(text))?;
            let then = self.inner_steps(written, kind)?;
            let otherwise = step.else_.as_ref().map_or(Ok(Vec::new()), |steps| self.steps(steps))?;
            out.push(Step::If { condition, then, otherwise });
        } else if let Some(choices) = &step.shuffle {
            let branches = self.branches(written, choices)?;
            out.push(Step::Shuffle { counter: self.names.counter(None), branches });
        } else if let Some(choices) = &step.one_of {
            let branches = self.branches(written, choices)?;
            out.push(Step::OneOf {
                order: step.order.unwrap_or_default(),
                counter: self.names.counter(None),
                branches,
            });
        } else if let Some(table) = &step.next_row {
            let table = self.at(table, |name| self.names.table(name))?;
            let mut read = |steps: &Option<Steps>| steps.as_ref().map(|steps| self.steps(steps)).transpose();
            let (then, otherwise) = (read(&step.steps)?.unwrap_or_default(), read(&step.else_)?);
            out.push(Step::NextRow { table, then, otherwise });
        } else if let Some(stop) = step.stop {
            if matches!(stop, Stop::Round | Stop::Loop) && self.loops == 0 {
                return Err(
                    Invalid::new("this is in no loop", "stop the iteration instead").at(self.place(written))
                );
            }
            out.push(Step::Stop(stop));
        } else {
            out.extend(self.inner_steps(written, "step")?);
        }
        Ok(())
    }

    fn branches(&mut self, step: &Spanned<file::Step>, choices: &Steps) -> Result<Vec<Vec<Step>>, Invalid> {
        if choices.is_empty() {
            return Err(
                Invalid::new("there is nothing to choose from", "list some steps").at(self.place(step))
            );
        }
        let mut branches = vec![Vec::new(); choices.len()];
        choices.iter().zip(&mut branches).try_for_each(|(choice, branch)| self.step(choice, branch))?;
        Ok(branches)
    }

    fn give(&mut self, name: &Text) -> Result<usize, Invalid> {
        self.names.give(&name.value).map_err(|invalid| invalid.at(self.place(name)))
    }

    /// A setting that is checked now if it can be, and else filled in each time.
    fn now_or_later<T>(
        &self,
        written: &Text,
        now: impl FnOnce(&str) -> Result<T, Invalid>,
        later: impl FnOnce(Template) -> T,
    ) -> Result<T, Invalid> {
        self.at(written, |text| {
            let template = self.names.template(text, PLAIN)?;
            match template.fixed() {
                Some(fixed) => now(&String::from_utf8_lossy(fixed)),
                None => Ok(later(template)),
            }
        })
    }

    fn looped_steps(&mut self, step: &Spanned<file::Step>, kind: &str) -> Result<Vec<Step>, Invalid> {
        self.loops += 1;
        let steps = self.inner_steps(step, kind);
        self.loops -= 1;
        steps
    }

    fn inner_steps(&mut self, step: &Spanned<file::Step>, kind: &str) -> Result<Vec<Step>, Invalid> {
        match step.value.steps.as_ref().filter(|steps| !steps.is_empty()) {
            Some(steps) => self.steps(steps),
            None => Err(Invalid::new(format!("this {kind} has no steps"), "list them under `steps`")
                .at(self.place(step))),
        }
    }
}
