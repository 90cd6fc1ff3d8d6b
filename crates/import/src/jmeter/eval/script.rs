//! A parser for the simple expressions that JEXL, Groovy and JavaScript have in common, which cover most conditions.

use std::sync::LazyLock;

use regex::Regex;

use super::logic::{Condition, Operator, Rendered};
use super::text::Text;
use crate::jmeter::log::Reason;
use crate::jmeter::syntax::{self, Token};

/// The JMeter functions whose first argument is a script.
pub(super) const FUNCTIONS: [&str; 5] = ["__jexl3", "__jexl2", "__jexl", "__groovy", "__javaScript"];

const MAX_DEPTH: u32 = 24;
/// Each with its JEXL keyword. A longer symbol comes before its prefix.
const OPERATORS: [(Operator, &str); 6] = [
    (Operator::Eq, "eq"),
    (Operator::Ne, "ne"),
    (Operator::Le, "le"),
    (Operator::Ge, "ge"),
    (Operator::Lt, "lt"),
    (Operator::Gt, "gt"),
];
/// A plan's values are untyped, so these do nothing.
const CAST_SUFFIXES: [&str; 6] =
    [".toInteger()", ".toLong()", ".toString()", ".toBoolean()", "as int", "as Integer"];
const CAST_CALLS: [&str; 5] = ["Integer.parseInt(", "Long.parseLong(", "parseInt(", "Number(", "String("];

/// Resolves what a script refers to.
pub(super) trait Resolver {
    /// A `${…}`.
    fn token(&mut self, token: Token) -> Result<Text, Reason>;
    /// `vars.get(name)`.
    fn vars_get(&mut self, name: &str) -> Result<Text, Reason>;
    /// `props.get(name)`.
    fn props_get(&mut self, name: &str) -> Text;
    /// `vars.getIteration()`.
    fn iteration(&self) -> Text;
    /// Called before a condition reads a variable, which may have no value yet.
    fn allow_unassigned(&mut self, name: &str);
}

/// `function` is the one of [`FUNCTIONS`] that holds the script.
pub(super) fn value(resolver: &mut dyn Resolver, function: &str, script: &str) -> Result<Text, Reason> {
    let is_jexl = function.starts_with("__jexl");
    Parser { resolver, rest: script, depth: 0, is_condition: false, is_jexl }.script()?.value()
}

pub(super) fn condition(
    resolver: &mut dyn Resolver,
    is_jexl: bool,
    script: &str,
) -> Result<Condition, Reason> {
    Parser { resolver, rest: script, depth: 0, is_condition: true, is_jexl }.script().map(Term::condition)
}

enum Term {
    Value(Text),
    Condition(Condition),
}

impl Term {
    fn compare(left: Text, operator: Operator, right: Text) -> Self {
        Self::Condition(Condition::compare(left, operator, right))
    }

    fn condition(self) -> Condition {
        match self {
            Self::Condition(condition) => condition,
            Self::Value(text) => Condition::equals(text, "true"),
        }
    }

    fn value(self) -> Result<Text, Reason> {
        match self {
            Self::Value(text) => Ok(text),
            Self::Condition(condition) => match condition.render() {
                Rendered::Constant(truth) => Ok(Text::literal(truth.to_string())),
                Rendered::Source(_) => Err("a comparison is used as a value".to_owned()),
            },
        }
    }
}

struct Parser<'r, 't> {
    resolver: &'r mut dyn Resolver,
    rest: &'t str,
    depth: u32,
    is_condition: bool,
    /// JEXL has integer division.
    is_jexl: bool,
}

impl Parser<'_, '_> {
    fn script(&mut self) -> Result<Term, Reason> {
        self.eat("return");
        let term = self.disjunction()?;
        self.eat(";");
        if self.rest.trim().is_empty() { Ok(term) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> Reason {
        let next: String = self.rest.trim().chars().take(30).collect();
        format!("only comparisons of variables are understood, and not {next:?}")
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let rest = self.rest.trim_start().strip_prefix(token);
        let rest = rest.filter(|rest| !(token.ends_with(is_word) && rest.starts_with(is_word)));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    fn expect(&mut self, token: &str) -> Result<(), Reason> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn disjunction(&mut self) -> Result<Term, Reason> {
        let mut term = self.conjunction()?;
        while self.eat("||") || self.eat("or") {
            term = Term::Condition(term.condition().or(&self.conjunction()?.condition()).bounded()?);
        }
        Ok(term)
    }

    fn conjunction(&mut self) -> Result<Term, Reason> {
        let mut term = self.comparison()?;
        while self.eat("&&") || self.eat("and") {
            term = Term::Condition(term.condition().and(&self.comparison()?.condition())?);
        }
        Ok(term)
    }

    fn comparison(&mut self) -> Result<Term, Reason> {
        let (left, left_is_string) = self.operand()?;
        let found = OPERATORS.iter().find(|(operator, word)| self.eat(operator.symbol()) || self.eat(word));
        let Some(&(operator, _)) = found else { return Ok(left) };
        // JavaScript's `===` and `!==`.
        self.eat("=");
        let (right, right_is_string) = self.operand()?;
        let mut sides = [left.value()?, right.value()?];
        // A plan would take the strings "7" and "7.0" for the same number, so each gets a letter in front.
        let may_be_number =
            |side: &Text| side.known().is_none_or(|known| known.trim().parse::<f64>().is_ok());
        let is_equality = matches!(operator, Operator::Eq | Operator::Ne);
        if left_is_string && right_is_string && is_equality && sides.iter().all(may_be_number) {
            sides = sides.map(|side| Text::literal("x").concat(side));
        }
        let [left, right] = sides;
        Ok(Term::compare(left, operator, right))
    }

    /// One side of a comparison, and whether it is only a string literal or a `vars.get`.
    fn operand(&mut self) -> Result<(Term, bool), Reason> {
        static STRING: LazyLock<Regex> =
            LazyLock::new(|| crate::regexes::pattern(r#"^\s*("[^"]*"|'[^']*'|vars\.get\([^)]*\))\s*"#));
        let after_string = STRING.find(self.rest).map(|found| self.rest.len() - found.end());
        let term = self.sum()?;
        Ok((term, after_string == Some(self.rest.trim_start().len())))
    }

    fn sum(&mut self) -> Result<Term, Reason> {
        let mut term = self.product()?;
        while let Some(sign) = self.eat_any(&["+", "-"]) {
            term = Term::Value(arithmetic(term.value()?, sign, self.product()?.value()?, self.is_jexl)?);
        }
        Ok(term)
    }

    fn product(&mut self) -> Result<Term, Reason> {
        let mut term = self.unary()?;
        while let Some(sign) = self.eat_any(&["*", "/", "%"]) {
            term = Term::Value(arithmetic(term.value()?, sign, self.unary()?.value()?, self.is_jexl)?);
        }
        Ok(term)
    }

    fn unary(&mut self) -> Result<Term, Reason> {
        if self.depth == MAX_DEPTH {
            return Err("it is nested too deeply".to_owned());
        }
        self.depth += 1;
        let term = if self.eat("!") || self.eat("not") {
            Term::Condition(self.unary()?.condition().not()?)
        } else {
            self.method_calls()?
        };
        self.depth -= 1;
        Ok(term)
    }

    fn method_calls(&mut self) -> Result<Term, Reason> {
        let lower = |text| Text::call("lower", &[text], false);
        let mut term = self.atom()?;
        loop {
            term = if self.eat_any(&CAST_SUFFIXES).is_some() {
                term
            } else if self.eat(".isEmpty()") {
                Term::compare(term.value()?, Operator::Eq, Text::default())
            } else if self.eat(".equals(") {
                Term::compare(term.value()?, Operator::Eq, self.argument()?)
            } else if self.eat(".equalsIgnoreCase(") {
                Term::compare(lower(term.value()?), Operator::Eq, lower(self.argument()?))
            } else if self.eat(".contains(") || self.eat(".includes(") {
                Term::compare(term.value()?, Operator::Contains, self.argument()?)
            } else {
                return Ok(term);
            };
        }
    }

    /// What follows a `(`, with its `)`.
    fn argument(&mut self) -> Result<Text, Reason> {
        let value = self.disjunction()?.value()?;
        self.expect(")").map(|()| value)
    }

    fn known_argument(&mut self) -> Result<String, Reason> {
        self.argument()?.known().ok_or_else(|| self.unexpected())
    }

    fn atom(&mut self) -> Result<Term, Reason> {
        if self.eat("(") {
            let term = self.disjunction()?;
            return self.expect(")").map(|()| term);
        }
        Ok(Term::Value(if let Some(number) = self.number() {
            number
        } else if let Some(truth) = self.eat_any(&["true", "false"]) {
            Text::literal(truth)
        } else if self.eat_any(&CAST_CALLS).is_some() {
            self.argument()?
        } else if self.eat("vars.getIteration()") {
            self.resolver.iteration()
        } else if self.eat("vars.get(") {
            let name = self.known_argument()?;
            if self.is_condition {
                self.resolver.allow_unassigned(&name);
            }
            self.resolver.vars_get(&name)?
        } else if self.eat("props.get(") {
            let name = self.known_argument()?;
            self.resolver.props_get(&name)
        } else if self.eat("\"") {
            self.string('"')?
        } else if self.eat("'") {
            self.string('\'')?
        } else {
            self.reference()?.ok_or_else(|| self.unexpected())?
        }))
    }

    fn number(&mut self) -> Option<Text> {
        self.rest = self.rest.trim_start();
        let unsigned = self.rest.strip_prefix('-').unwrap_or(self.rest);
        let after = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &self.rest[..self.rest.len() - after.len()];
        number.parse::<f64>().ok()?;
        self.rest = after;
        Some(Text::literal(number))
    }

    fn reference(&mut self) -> Result<Option<Text>, Reason> {
        let rest = self.rest;
        let Some((token, length)) = rest.strip_prefix("${").and_then(syntax::reference) else {
            return Ok(None);
        };
        self.rest = &rest[length + 2..];
        if let (Token::Variable(name), true) = (&token, self.is_condition) {
            self.resolver.allow_unassigned(name);
        }
        self.resolver.token(token).map(Some)
    }

    /// The rest of a string literal.
    fn string(&mut self, quote: char) -> Result<Text, Reason> {
        let mut text = Text::default();
        loop {
            if let Some(value) = self.reference()? {
                text = text.concat(value);
                continue;
            }
            let mut chars = self.rest.chars();
            let next = match chars.next() {
                Some('\\') => chars.next().map(Some),
                next => next.map(|c| Some(c).filter(|c| *c != quote)),
            };
            self.rest = chars.as_str();
            match next.ok_or("a string is never closed")? {
                Some(c) => text = text.concat(Text::literal(c)),
                None => return Ok(text),
            }
        }
    }
}

fn arithmetic(left: Text, sign: &str, right: Text, is_jexl: bool) -> Result<Text, Reason> {
    let number = |text: &Text| text.known()?.trim().parse::<f64>().ok();
    let truncates = is_jexl && [&left, &right].iter().all(|side| !side.known_prefix().contains('.'));
    Ok(match (sign, number(&left), number(&right)) {
        ("*", Some(left), Some(right)) => Text::literal((left * right).to_string()),
        ("/", Some(left), Some(right)) if truncates => Text::literal((left / right).trunc().to_string()),
        ("/", Some(left), Some(right)) => Text::literal((left / right).to_string()),
        ("%", ..) => Text::call("remainder", &[left, right], true),
        ("+", Some(_), _) | ("+", _, Some(_)) => Text::sum(&[left, right]),
        ("-", _, Some(right)) => Text::sum(&[left, Text::literal((-right).to_string())]),
        _ => return Err(format!("{sign} is understood only with a number that is known before the run")),
    })
}
