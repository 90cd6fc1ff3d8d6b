//! A string whose JMeter references have been resolved, ready to be written as a template.

use plimsoll_formats::template::escape;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Text(pub Vec<Piece>);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Piece {
    Literal(String),
    Expression(Expression),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Expression {
    /// What goes between a template's braces.
    pub code: String,
    /// Its value, if that is constant.
    pub known: Option<String>,
    /// Escaping cannot change its value, so it needs no `raw`.
    pub is_safe: bool,
}

fn needs_no_escaping(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
}

impl Text {
    pub fn literal(text: impl Into<String>) -> Self {
        Self(Vec::from_iter(Some(text.into()).filter(|text| !text.is_empty()).map(Piece::Literal)))
    }

    pub fn expression(code: impl Into<String>, is_safe: bool) -> Self {
        Self(vec![Piece::Expression(Expression { code: code.into(), known: None, is_safe })])
    }

    pub fn constant(name: &str, value: &str) -> Self {
        let (code, known) = (name.to_owned(), Some(value.to_owned()));
        Self(vec![Piece::Expression(Expression { code, known, is_safe: needs_no_escaping(value) })])
    }

    pub fn call(function: &str, arguments: &[Self], is_safe: bool) -> Self {
        let arguments: Vec<String> = arguments.iter().map(Self::argument).collect();
        Self::expression(format!("{function}({})", arguments.join(", ")), is_safe)
    }

    /// A literal if all the terms are known integers.
    pub fn sum(terms: &[Self]) -> Self {
        let add = |sum: i64, term: &Self| sum.checked_add(term.known()?.trim().parse().ok()?);
        match terms.iter().try_fold(0, add) {
            Some(sum) => Self::literal(sum.to_string()),
            None => Self::call("sum", terms, true),
        }
    }

    #[must_use]
    pub fn concat(mut self, more: Self) -> Self {
        for piece in more.0 {
            match (self.0.last_mut(), piece) {
                (Some(Piece::Literal(text)), Piece::Literal(next)) => text.push_str(&next),
                (_, piece) => self.0.push(piece),
            }
        }
        self
    }

    #[must_use]
    pub fn map_literals(self, change: impl Fn(&str) -> String) -> Self {
        let map = |piece| match piece {
            Piece::Literal(text) => Piece::Literal(change(&text)),
            expression => expression,
        };
        Self(self.0.into_iter().map(map).collect())
    }

    /// Passes each expression that `needs` it through a template function.
    #[must_use]
    pub fn wrap_expressions(self, function: &str, needs: impl Fn(&Expression) -> bool) -> Self {
        let wrap = |piece| match piece {
            Piece::Expression(inner) if needs(&inner) => {
                let code = format!("{function}({})", inner.code);
                Piece::Expression(Expression { code, known: None, is_safe: false })
            }
            other => other,
        };
        Self(self.0.into_iter().map(wrap).collect())
    }

    /// A regular expression that matches only this text.
    #[must_use]
    pub fn regex_escaped(self) -> Self {
        self.map_literals(regex::escape).wrap_expressions("regex_escape", |expression| {
            expression.known.as_ref().is_none_or(|known| regex::escape(known) != *known)
        })
    }

    /// Its value, if that is known before the run.
    pub fn known(&self) -> Option<String> {
        self.0.iter().map(Piece::known).collect()
    }

    pub fn known_prefix(&self) -> String {
        self.0.iter().map_while(Piece::known).collect()
    }

    pub fn is_literal(&self) -> bool {
        self.0.iter().all(|piece| matches!(piece, Piece::Literal(_)))
    }

    pub fn is_empty(&self) -> bool {
        self.known().is_some_and(|text| text.is_empty())
    }

    pub fn is_safe(&self) -> bool {
        self.0.iter().all(|piece| match piece {
            Piece::Literal(text) => needs_no_escaping(text),
            Piece::Expression(expression) => expression.is_safe,
        })
    }

    pub fn is_always_integer(&self) -> bool {
        const CALLS: [&str; 8] =
            ["random(", "counter(", "user_counter(", "sum(", "remainder(", "count(", "member(", "iteration("];
        match &self.0[..] {
            [Piece::Expression(Expression { code, known: None, .. })] => {
                CALLS.iter().any(|call| code.starts_with(call))
            }
            _ => self.known().is_some_and(|known| known.parse::<u32>().is_ok()),
        }
    }

    /// Written as the argument of a template function.
    pub fn argument(&self) -> String {
        let write = |piece: &Piece| match piece {
            Piece::Literal(digits) if digits.parse::<i64>().is_ok() => digits.clone(),
            Piece::Literal(text) => serde_json::Value::from(&text[..]).to_string(),
            Piece::Expression(expression) => expression.code.clone(),
        };
        match &self.0[..] {
            [] => "\"\"".to_owned(),
            [one] => write(one),
            several => format!("join({})", several.iter().map(write).collect::<Vec<_>>().join(", ")),
        }
    }

    /// A template whose values are escaped for their context.
    pub fn template(&self) -> String {
        self.write(false)
    }

    /// A template whose values are inserted unescaped, as JMeter inserts them.
    pub fn raw_template(&self) -> String {
        self.write(true)
    }

    fn write(&self, raw: bool) -> String {
        let mut written = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Literal(text) => written += &escape(text),
                Piece::Expression(Expression { code, is_safe, .. }) => {
                    // A $ before an expression would escape it.
                    let dollars = written.split_off(written.trim_end_matches('$').len());
                    written.extend((!dollars.is_empty()).then(|| format!("${{raw(join(\"{dollars}\"))}}")));
                    written +=
                        &if raw && !is_safe { format!("${{raw({code})}}") } else { format!("${{{code}}}") };
                }
            }
        }
        written
    }
}

impl Piece {
    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            Self::Expression(expression) => expression.known.as_deref(),
        }
    }
}
