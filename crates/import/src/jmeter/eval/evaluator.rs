//! Expands the references in a JMeter string, including the functions that need variables, properties or the thread.

use plimsoll_formats::Encoding;
use plimsoll_model::Invalid;

use super::functions::{self, Call, Returned};
use super::inputs::Inputs;
use super::names::sanitized;
use super::script::{self, Resolver};
use super::text::{Piece, Text};
use super::thread::Thread;
use super::variables::Variables;
use crate::builder::Step;
use crate::jmeter::log::{Log, Reason};
use crate::jmeter::syntax::{self, Token};

const MAX_DEPTH: u32 = 24;
/// Variables that refer to each other can grow exponentially.
const MAX_EXPANDED_BYTES: usize = 200_000_000;

pub(crate) struct Evaluator<'a> {
    pub inputs: Inputs<'a>,
    pub log: Log,
    pub variables: Variables,
    pub thread: Thread,
    /// Steps that must run before the one that is being translated: a function may store its value in a variable.
    pending: Vec<Step>,
    /// Inside [`Self::with_shared_counters`]: its key, and the number of `__counter` calls so far.
    shared_counters: Option<(String, u32)>,
    depth: u32,
    expanded_bytes: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(inputs: Inputs<'a>) -> Self {
        let (log, variables, thread, pending) = Default::default();
        Self { inputs, log, variables, thread, pending, shared_counters: None, depth: 0, expanded_bytes: 0 }
    }

    pub fn text(&mut self, source: &str) -> Result<Text, Reason> {
        self.expand(source, false)
    }

    /// A string that must be known before the run.
    pub fn constant(&mut self, source: &str) -> Result<String, Reason> {
        let uses = self.variables.uses();
        let known = self.text(source)?.known();
        self.variables.forget_uses(uses);
        known.ok_or_else(|| format!("{source} must be known before the run"))
    }

    /// `None` for an empty string.
    pub fn number(&mut self, source: &str) -> Result<Option<f64>, Reason> {
        match self.constant(source)?.trim() {
            "" => Ok(None),
            digits => match digits.parse::<f64>() {
                Ok(number) if number.abs() < 1e19 => Ok(Some(number)),
                _ => Err(format!("{digits:?} is not a number")),
            },
        }
    }

    /// A count or a time, for which empty and negative mean zero.
    pub fn amount(&mut self, source: &str) -> Result<f64, Reason> {
        Ok(self.number(source)?.unwrap_or(0.0).max(0.0))
    }

    pub fn amounts<const N: usize>(&mut self, sources: &[String; N]) -> Result<[f64; N], Reason> {
        let mut amounts = [0.0; N];
        for (amount, source) in amounts.iter_mut().zip(sources) {
            *amount = self.amount(source)?;
        }
        Ok(amounts)
    }

    /// The path of a file that the plan reads when it runs, and its contents if it exists.
    pub fn file(&mut self, source: &str) -> Result<(String, Option<Vec<u8>>), Reason> {
        let (path, place) = (self.inputs.path(&self.constant(source)?), self.log.place().to_owned());
        let contents = self.log.remarks.file(&place, &path, self.inputs.sources);
        Ok((path, contents))
    }

    /// The step that assigns a JMeter variable.
    pub fn set(&mut self, name: &str, value: &Text) -> Step {
        let plan_name = self.variables.assign(name, value.is_safe());
        Step::set(self.log.place(), &plan_name, value.template())
    }

    /// The steps that must run before the texts that were expanded since the last call.
    pub fn take_pending(&mut self) -> Vec<Step> {
        std::mem::take(&mut self.pending)
    }

    /// For an element that applies to many samplers: each `__counter` in it counts for all of them together.
    pub fn with_shared_counters<T>(&mut self, key: String, expand: impl FnOnce(&mut Self) -> T) -> T {
        self.shared_counters = Some((key, 0));
        let expanded = expand(self);
        self.shared_counters = None;
        expanded
    }

    /// The number of the thread in its group, from 1.
    pub fn thread_number(&mut self) -> Text {
        if !self.thread.is_per_arrival {
            return Text::expression("member()", true);
        }
        let name = self.thread.number_variable.get_or_insert_with(|| {
            let name = self.variables.name(format!("thread {}", self.thread.group_id), "thread");
            let next = format!("${{counter(\"{name}\")}}");
            self.thread.prologue.push(Step::set(self.log.place(), &name, next));
            name
        });
        Text::expression(&*name, true)
    }

    pub fn variable(&mut self, name: &str) -> Result<Text, Reason> {
        self.variables.usage.read.insert(name.to_owned());
        if let Some(found) = self.look_up(name) {
            return found;
        }
        if let Some(table) = &self.variables.locals.unread_table {
            return Ok(Text::expression(format!("{table}.{name}"), false));
        }
        let (cause, remedy) = match self.variables.usage.assigned.contains(name) {
            true => ("has no value yet", "set it earlier"),
            false => ("is not defined", "define it"),
        };
        self.log.fatal(
            format!("the variable ${{{name}}} {cause}, and JMeter would send that text literally"),
            format!("{remedy}, or give --var {}=VALUE", sanitized(name)),
        );
        Ok(Text::expression(sanitized(name), false))
    }

    fn look_up(&mut self, name: &str) -> Option<Result<Text, Reason>> {
        self.variables.locals.read.insert(name.to_owned());
        if !self.variables.is_bound(name) {
            if let Some(value) = self.inputs.variable(name) {
                self.variables.bind_constant(name, &value);
            } else if name == "JMeterThread.last_sample_ok" {
                return Some(Ok(self.thread.last_sample_ok()));
            } else if let Some(part) = self.variables.list_part(name) {
                return Some(Ok(part));
            } else if self.inputs.plan.reads_environment && !self.variables.usage.assigned.contains(name) {
                return self.inputs.environment(name).map(Ok);
            }
        }
        self.variables.get(name)
    }

    fn expand(&mut self, source: &str, is_argument: bool) -> Result<Text, Reason> {
        if self.depth == MAX_DEPTH {
            return Err(format!("functions are nested over {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let mut tokens = syntax::parse(source, is_argument).into_iter();
        let text = tokens.try_fold(Text::default(), |text, token| Ok(text.concat(self.token(token)?)));
        self.depth -= 1;
        text
    }

    fn call(&mut self, name: &str, sources: &[&str]) -> Result<Text, Reason> {
        let mut call = Call { name, sources, values: Vec::new() };
        let (value, variable) = if script::FUNCTIONS.contains(&name) {
            let value = script::value(self, name, &call.source(0).replace("\\,", ","));
            (value.map_err(|reason| format!("the script in {name} cannot be run ({reason})"))?, Some(1))
        } else {
            call.values = sources.iter().map(|source| self.expand(source, true)).collect::<Result<_, _>>()?;
            self.function(&call)?
        };
        Ok(self.store(variable.map_or("", |index| call.source(index)), value))
    }

    fn function(&mut self, call: &Call) -> Result<Returned, Reason> {
        let given = |index: usize| call.values.get(index).cloned();
        let name = || call.known(0).map(|name| name.trim().to_owned());
        Ok(match call.name {
            "__P" => (self.property(&name()?, given(1)), None),
            "__property" => (self.property(&name()?, given(2).or_else(|| Some(call.value(0)))), Some(1)),
            "__isPropDefined" => (Text::literal(self.inputs.property(&name()?).is_some().to_string()), None),
            "__env" => {
                let name = name()?;
                let value = self.inputs.environment(&name).or_else(|| given(2));
                (value.unwrap_or_else(|| Text::expression(format!("env.{name}"), false)), Some(1))
            }
            "__V" => (self.indirect(&call.value(0), given(1).filter(|_| !call.is(1, "")))?, None),
            "__eval" => (self.eval(call.name, call.value(0))?, None),
            "__evalVar" => {
                let value = self.text(&format!("${{{}}}", call.known(0)?))?;
                (self.eval(call.name, value)?, None)
            }
            "__FileToString" => {
                let named = if call.source(1).is_empty() { "utf-8".to_owned() } else { call.known(1)? };
                let encoding = named.parse().map_err(|invalid: Invalid| invalid.cause)?;
                (Text::literal(self.file_to_string(&name()?, encoding)), Some(2))
            }
            "__threadNum" => (self.thread_number(), None),
            "__iterationNum" => (self.thread.iteration_number(), None),
            "__threadGroupName" => (Text::literal(&self.thread.group_name), None),
            "__counter" => (self.counter(call.is(0, "true")), Some(1)),
            "__RandomFromMultipleVars" => {
                let list = (self.variables.list(call.source(0)))
                    .ok_or_else(|| format!("{} can choose only from one extracted list", call.name))?;
                (Text::expression(format!("item({list}, random(1, count({list})))"), false), Some(1))
            }
            "__tstFeedback" => {
                self.thread.has_feedback = true;
                (call.value(if self.thread.has_shaping_timer { 2 } else { 1 }), None)
            }
            _ => functions::translate(call)?,
        })
    }

    /// Stores a function's value in the variable `name`, unless that is empty. Returns the value.
    fn store(&mut self, name: &str, value: Text) -> Text {
        if name.is_empty() {
            return value;
        }
        if value.known().is_some() && !self.variables.usage.assigned.contains(name) {
            self.variables.bind_constant(name, &value);
            return value;
        }
        let step = self.set(name, &value);
        self.pending.push(step);
        self.variable(name).unwrap_or(value)
    }

    fn property(&mut self, name: &str, default: Option<Text>) -> Text {
        let value = self.inputs.property(name).map(Text::literal).or(default).unwrap_or_else(|| {
            self.log.warn_once(&format!(
                "the property {name} is not given and has no default, so it is 1, as in JMeter; give it with -J{name}=VALUE"
            ));
            Text::literal("1")
        });
        if value.known().is_some() { self.variables.use_constant(name, &value) } else { value }
    }

    /// `__V`: the variable whose name is `name`.
    fn indirect(&mut self, name: &Text, default: Option<Text>) -> Result<Text, Reason> {
        match (name.known(), default, &name.0[..]) {
            (Some(name), Some(default), _) => self.look_up(name.trim()).unwrap_or(Ok(default)),
            (Some(name), None, _) => self.variable(name.trim()),
            (None, _, [Piece::Literal(prefix), Piece::Expression(number), rest @ ..]) => {
                let group = if let [Piece::Literal(group)] = rest { group } else { "" };
                let name = format!("{}{group}", prefix.trim_start().trim_end_matches('_'));
                self.variables.usage.read.insert(name.clone());
                let list = (self
                    .variables
                    .list(&name)
                    .filter(|_| rest.len() == usize::from(!group.is_empty())))
                .ok_or_else(|| format!("__V can look up only an extracted list, which {name} is not"))?;
                Ok(Text::expression(format!("item({list}, {})", number.code), false))
            }
            _ => Err("__V can look up only an extracted list".to_owned()),
        }
    }

    /// `__eval`: expands the references in a value. A value without any stays a template, since it may be a secret
    /// from the environment.
    fn eval(&mut self, function: &str, value: Text) -> Result<Text, Reason> {
        let source =
            value.known().ok_or_else(|| format!("the text for {function} must be known before the run"))?;
        let expanded = self.text(&source)?;
        Ok(if expanded.known() == Some(source) { value } else { expanded })
    }

    fn counter(&mut self, per_user: bool) -> Text {
        let name = self.shared_counters.as_mut().map_or(String::new(), |(key, calls)| {
            *calls += 1;
            format!("\"{}\"", self.variables.name(format!("__counter {key} {calls}"), "count"))
        });
        Text::expression(format!("{}({name})", if per_user { "user_counter" } else { "counter" }), true)
    }

    fn file_to_string(&mut self, path: &str, encoding: Encoding) -> String {
        match (self.inputs.sources.files)(&self.inputs.path(path), plimsoll_formats::plan::MAX_BYTES) {
            Ok(bytes) => encoding.decode_exactly(&bytes),
            Err(invalid) => {
                self.log.fatal(
                    invalid.cause,
                    "its text is copied into the plan, so add the file and import again",
                );
                String::new()
            }
        }
    }
}

impl Resolver for Evaluator<'_> {
    fn token(&mut self, token: Token) -> Result<Text, Reason> {
        let is_function = |name: &str| name.starts_with("__") && !name.starts_with("__jm__");
        let text = match token {
            Token::Literal(text) => Text::literal(text),
            Token::Variable(name) if is_function(name) && !self.variables.is_bound(name) => {
                self.call(name, &[])?
            }
            Token::Variable(name) => self.variable(name)?,
            Token::Call(name, arguments) => self.call(name, &arguments)?,
        };
        self.expanded_bytes += text.known_prefix().len() + text.argument().len();
        if self.expanded_bytes > MAX_EXPANDED_BYTES {
            return Err("the variables grow beyond 200 MB when they are expanded".to_owned());
        }
        Ok(text)
    }

    fn vars_get(&mut self, name: &str) -> Result<Text, Reason> {
        self.variable(name)
    }

    fn props_get(&mut self, name: &str) -> Text {
        self.property(name, Some(Text::literal("null")))
    }

    fn iteration(&self) -> Text {
        self.thread.iteration_number()
    }

    fn allow_unassigned(&mut self, name: &str) {
        self.variables.allow_unassigned(name);
    }
}
