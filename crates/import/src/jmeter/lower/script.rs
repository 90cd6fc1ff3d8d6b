//! The simple expressions that JEXL, Groovy and JavaScript have in common, which are most of what conditions hold.
//! They are translated, and never run.

use std::sync::LazyLock;

use regex::Regex;

use super::functions::sum;
use super::text::{Piece, Text};
use super::{Gap, Lowering};
use crate::jmeter::syntax::{self, Written};

const DEEPEST: u32 = 24;
const MOST_COMPARISONS: usize = 200;
const SIGNS: [(&str, &str, &str); 8] = [
    ("==", "eq", "!="),
    ("!=", "ne", "=="),
    ("<=", "le", ">"),
    (">=", "ge", "<"),
    ("<", "lt", ">="),
    (">", "gt", "<="),
    ("contains", "contains", "lacks"),
    ("lacks", "lacks", "contains"),
];

/// True if all the comparisons of any one list are.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Logic(Vec<Vec<(Text, &'static str, Text)>>);

enum Term {
    Value(Text),
    Logic(Logic),
}

impl Logic {
    pub fn constant(truth: bool) -> Self {
        Self(if truth { vec![Vec::new()] } else { Vec::new() })
    }

    pub fn compare(left: Text, sign: &'static str, right: Text) -> Self {
        let is_plain = |text: &Text| text.0.iter().all(|piece| matches!(piece, Piece::Plain(_)));
        if !(is_plain(&left) && is_plain(&right)) {
            return Self(vec![vec![(left, sign, right)]]);
        }
        let (left, right) = (left.beginning(), right.beginning());
        let order = left
            .parse::<f64>()
            .ok()
            .zip(right.parse::<f64>().ok())
            .map_or(left.cmp(&right), |(left, right)| left.total_cmp(&right));
        Self::constant(match sign {
            "contains" | "lacks" => left.contains(&right) == (sign == "contains"),
            "!=" => order.is_ne(),
            _ => sign.contains(['<', '=', '>'][(order as i8 + 1) as usize]),
        })
    }

    fn bounded(self) -> Result<Self, Gap> {
        if self.0.iter().map(|all| all.len() + 1).sum::<usize>() > MOST_COMPARISONS {
            Err("it has too many parts".to_owned())
        } else {
            Ok(self)
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }

    /// Whether it counts or draws at random, so that judging it once more would make a difference.
    pub fn changes_by_itself(&self) -> bool {
        let sides = self.0.iter().flatten().flat_map(|(left, _, right)| left.0.iter().chain(&right.0));
        sides.into_iter().any(|piece| {
            matches!(piece, Piece::Slot(slot) if ["counter(", "random", "one_of("].iter().any(|call| slot.words.contains(call) && slot.words.contains('(')))
        })
    }

    pub fn and(&self, other: &Self) -> Result<Self, Gap> {
        Self(
            self.0
                .iter()
                .flat_map(|ours| other.0.iter().map(move |theirs| [&ours[..], theirs].concat()))
                .collect(),
        )
        .bounded()
    }

    pub fn not(&self) -> Result<Self, Gap> {
        let opposite = |(left, sign, right): &(Text, &str, Text)| {
            let (_, _, opposite) = SIGNS.iter().find(|(known, ..)| known == sign).unwrap_or(&SIGNS[0]);
            vec![(left.clone(), *opposite, right.clone())]
        };
        self.0
            .iter()
            .try_fold(Self::constant(true), |none, all| none.and(&Self(all.iter().map(opposite).collect())))
    }

    /// As a plan's condition, or else what it always is.
    pub fn written(&self) -> Result<String, bool> {
        if self.0.is_empty() || self.0.iter().any(Vec::is_empty) {
            return Err(!self.0.is_empty());
        }
        let comparison = |(left, sign, right): &(Text, &str, Text)| {
            let left = if matches!(left.0[..], [Piece::Plain(_)] | []) {
                format!("join({})", left.argument())
            } else {
                left.argument()
            };
            let is_simple = matches!(right.0[..], [Piece::Slot(_)]) || (right.is_safe() && !right.is_empty());
            let has_words =
                [" && ", " || ", " and ${", " or ${"].iter().any(|word| right.template().contains(word));
            match (is_simple, has_words) {
                (true, _) => format!("${{{left}}} {sign} {}", right.template()),
                (_, false) => format!("${{{left}}} {sign} \"{}\"", right.template()),
                (_, true) => format!("${{{left}}} {sign} ${{join({})}}", right.argument()),
            }
        };
        let all = |all: &Vec<_>| all.iter().map(comparison).collect::<Vec<_>>().join(" and ");
        Ok(self.0.iter().map(all).collect::<Vec<_>>().join(" or "))
    }
}

impl Term {
    fn logic(self) -> Logic {
        match self {
            Self::Logic(logic) => logic,
            Self::Value(text) => Logic::compare(text, "==", Text::plain("true")),
        }
    }

    fn value(self) -> Result<Text, Gap> {
        match self {
            Self::Value(text) => Ok(text),
            Self::Logic(logic) => logic
                .written()
                .err()
                .map(|truth| Text::plain(truth.to_string()))
                .ok_or_else(|| "a comparison is used as a value".to_owned()),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn script_value(&mut self, function: &str, script: &str) -> Result<Text, Gap> {
        let (rest, is_jexl) = (&script.replace("\\,", ","), function.starts_with("__jexl"));
        Parser { lowering: self, rest, depth: 0, is_condition: false, is_jexl }.whole()?.value()
    }

    /// A condition that is a script, or else text that should be `true`, or should not be `false` for a `While`.
    pub(super) fn condition(&mut self, written: &str, is_script: bool, is_loop: bool) -> Result<Logic, Gap> {
        let is_jexl = written.trim().starts_with("${__jexl");
        let script = match &syntax::parse(written.trim(), false)[..] {
            [Written::Call("__jexl3" | "__jexl2" | "__jexl" | "__groovy" | "__javaScript", arguments)] => {
                arguments[0].replace("\\,", ",")
            }
            _ if is_script => written.to_owned(),
            parts => {
                parts.iter().for_each(|part| {
                    if let Written::Variable(name) = part {
                        self.allow_early(name)
                    }
                });
                let text = self.text(written.trim())?;
                if text.0.len() > 1 {
                    self.warn("this condition is not evaluated by JMeter either; put it in ${__jexl3(…)}");
                }
                // JMeter takes `true` and `false` in any case.
                let text = match text.known() {
                    Some(known) if known != known.trim().to_lowercase() => {
                        Text::plain(known.trim().to_lowercase())
                    }
                    None if text != self.last_sample_ok() => Text::call("lower", &[text], false),
                    _ => text,
                };
                return Ok(Logic::compare(
                    text,
                    if is_loop { "!=" } else { "==" },
                    Text::plain((!is_loop).to_string()),
                ));
            }
        };
        let term = Parser { lowering: self, rest: &script, depth: 0, is_condition: true, is_jexl }.whole();
        term.map(Term::logic).map_err(|gap| format!("the script of the condition cannot be run ({gap})"))
    }
}

struct Parser<'l, 'a, 't> {
    lowering: &'l mut Lowering<'a>,
    rest: &'t str,
    depth: u32,
    is_condition: bool,
    /// JEXL divides whole numbers without a fraction.
    is_jexl: bool,
}

impl<'t> Parser<'_, '_, 't> {
    fn whole(&mut self) -> Result<Term, Gap> {
        self.take("return");
        let term = self.either()?;
        self.take(";");
        if self.rest.trim().is_empty() { Ok(term) } else { Err(self.beyond()) }
    }

    fn beyond(&self) -> Gap {
        format!(
            "only comparisons of variables are understood, and not {:?}",
            self.rest.trim().chars().take(30).collect::<String>()
        )
    }

    fn take(&mut self, token: &str) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let rest = self
            .rest
            .trim_start()
            .strip_prefix(token)
            .filter(|rest| !(token.ends_with(is_word) && rest.starts_with(is_word)));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Gap> {
        if self.take(token) { Ok(()) } else { Err(self.beyond()) }
    }

    fn either(&mut self) -> Result<Term, Gap> {
        let mut term = self.both()?;
        while self.take("||") || self.take("or") {
            term = Term::Logic(term.logic().or(&self.both()?.logic()).bounded()?);
        }
        Ok(term)
    }

    fn both(&mut self) -> Result<Term, Gap> {
        let mut term = self.comparison()?;
        while self.take("&&") || self.take("and") {
            term = Term::Logic(term.logic().and(&self.comparison()?.logic())?);
        }
        Ok(term)
    }

    fn comparison(&mut self) -> Result<Term, Gap> {
        let (left_is_text, left) = (self.text_ahead(), self.arithmetic(0)?);
        let left_is_text = left_is_text.is_some_and(|after| after == self.rest.trim_start().len());
        let Some((sign, ..)) = SIGNS[..6].iter().find(|(sign, word, _)| self.take(sign) || self.take(word))
        else {
            return Ok(left);
        };
        self.take("=");
        let (right_is_text, right) = (self.text_ahead(), self.arithmetic(0)?);
        let are_texts =
            left_is_text && right_is_text.is_some_and(|after| after == self.rest.trim_start().len());
        let mut sides = [left.value()?, right.value()?];
        // A plan would take "7" and "7.0" for the same number, so a letter goes before each.
        let may_be_number =
            |side: &Text| side.known().is_none_or(|known| known.trim().parse::<f64>().is_ok());
        if are_texts && ["==", "!="].contains(sign) && sides.iter().all(may_be_number) {
            sides = sides.map(|side| Text::plain("x").then(side));
        }
        let [left, right] = sides;
        Ok(Term::Logic(Logic::compare(left, sign, right)))
    }

    /// If a string comes next, or a variable's text: how much of the script is left after it.
    fn text_ahead(&self) -> Option<usize> {
        static TEXT: LazyLock<Regex> =
            LazyLock::new(|| crate::pattern(r#"^\s*("[^"]*"|'[^']*'|vars\.get\([^)]*\))\s*"#));
        TEXT.find(self.rest).map(|found| self.rest.len() - found.end())
    }

    /// Sums at level 0, and products at level 1.
    fn arithmetic(&mut self, level: usize) -> Result<Term, Gap> {
        let operand = |parser: &mut Self| if level == 0 { parser.arithmetic(1) } else { parser.unary() };
        let mut term = operand(self)?;
        while let Some(sign) = [&["+", "-"][..], &["*", "/", "%"]][level].iter().find(|sign| self.take(sign))
        {
            let (left, right) = (term.value()?, operand(self)?.value()?);
            let number = |text: &Text| text.known()?.trim().parse::<f64>().ok();
            term = Term::Value(match (*sign, number(&left), number(&right)) {
                ("*", Some(left), Some(right)) => Text::plain((left * right).to_string()),
                ("/", Some(dividend), Some(divisor))
                    if self.is_jexl && [&left, &right].iter().all(|side| !side.beginning().contains('.')) =>
                {
                    Text::plain((dividend / divisor).trunc().to_string())
                }
                ("/", Some(left), Some(right)) => Text::plain((left / right).to_string()),
                ("%", ..) => Text::call("remainder", &[left, right], true),
                ("+", Some(_), _) | ("+", _, Some(_)) => sum(vec![left, right]),
                ("-", _, Some(right)) => sum(vec![left, Text::plain((-right).to_string())]),
                _ => {
                    return Err(format!(
                        "{sign} is understood only with a number that is known before the run"
                    ));
                }
            });
        }
        Ok(term)
    }

    fn unary(&mut self) -> Result<Term, Gap> {
        if self.depth == DEEPEST {
            return Err("it is nested too deeply".to_owned());
        }
        self.depth += 1;
        let term = if self.take("!") || self.take("not") {
            Term::Logic(self.unary()?.logic().not()?)
        } else {
            self.with_methods()?
        };
        self.depth -= 1;
        Ok(term)
    }

    fn with_methods(&mut self) -> Result<Term, Gap> {
        let mut term = self.atom()?;
        loop {
            let lower = |text| Text::call("lower", &[text], false);
            term = match () {
                () if [
                    ".toInteger()",
                    ".toLong()",
                    ".toString()",
                    ".toBoolean()",
                    "as int",
                    "as Integer",
                ]
                .iter()
                .any(|cast| self.take(cast)) =>
                {
                    term
                }
                () if self.take(".isEmpty()") => {
                    Term::Logic(Logic::compare(term.value()?, "==", Text::default()))
                }
                () if self.take(".equals(") => {
                    Term::Logic(Logic::compare(term.value()?, "==", self.argument()?))
                }
                () if self.take(".equalsIgnoreCase(") => {
                    Term::Logic(Logic::compare(lower(term.value()?), "==", lower(self.argument()?)))
                }
                () if self.take(".contains(") || self.take(".includes(") => {
                    Term::Logic(Logic::compare(term.value()?, "contains", self.argument()?))
                }
                () => return Ok(term),
            };
        }
    }

    /// What follows a `(`, with its `)`.
    fn argument(&mut self) -> Result<Text, Gap> {
        let value = self.either()?.value()?;
        self.expect(")").map(|()| value)
    }

    fn variable(&mut self, name: &str) -> Result<Text, Gap> {
        if self.is_condition {
            self.lowering.allow_early(name);
        }
        self.lowering.variable(name)
    }

    fn atom(&mut self) -> Result<Term, Gap> {
        self.rest = self.rest.trim_start();
        let digits = self
            .rest
            .strip_prefix('-')
            .unwrap_or(self.rest)
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &self.rest[..self.rest.len() - digits.len()];
        Ok(Term::Value(match () {
            () if self.take("(") => return self.either().and_then(|term| self.expect(")").map(|()| term)),
            () if number.parse::<f64>().is_ok() => {
                self.rest = digits;
                Text::plain(number)
            }
            () if let Some(word) = ["true", "false"].into_iter().find(|word| self.take(word)) => {
                Text::plain(word)
            }
            () if ["Integer.parseInt(", "Long.parseLong(", "parseInt(", "Number(", "String("]
                .iter()
                .any(|cast| self.take(cast)) =>
            {
                self.argument()?
            }
            () if self.take("vars.getIteration()") => self.lowering.iteration_number(),
            () if self.take("vars.get(") => {
                let name = self.argument()?.known().ok_or_else(|| self.beyond())?;
                self.variable(&name)?
            }
            () if self.take("props.get(") => {
                let name = self.argument()?.known().ok_or_else(|| self.beyond())?;
                self.lowering.property(&name, Some(Text::plain("null")))?
            }
            () if self.take("\"") => self.until('"')?,
            () if self.take("'") => self.until('\'')?,
            () => self.reference()?.ok_or_else(|| self.beyond())?,
        }))
    }

    fn reference(&mut self) -> Result<Option<Text>, Gap> {
        let rest: &'t str = self.rest;
        let Some((written, length)) = rest.strip_prefix("${").and_then(syntax::reference) else {
            return Ok(None);
        };
        self.rest = &rest[length + 2..];
        if let (Written::Variable(name), true) = (&written, self.is_condition) {
            self.lowering.allow_early(name);
        }
        self.lowering.part(written).map(Some)
    }

    /// The rest of a string.
    fn until(&mut self, quote: char) -> Result<Text, Gap> {
        let mut text = Text::default();
        loop {
            if let Some(filled) = self.reference()? {
                text = text.then(filled);
                continue;
            }
            let mut chars = self.rest.chars();
            let next = match chars.next() {
                Some('\\') => chars.next().map(Some),
                next => next.map(|c| Some(c).filter(|c| *c != quote)),
            };
            self.rest = chars.as_str();
            match next.ok_or("a string is never closed")? {
                Some(c) => text = text.then(Text::plain(c)),
                None => return Ok(text),
            }
        }
    }
}
