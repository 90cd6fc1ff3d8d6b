//! Boolean conditions, in the disjunctive normal form that a plan's `if` takes.

use super::text::{Piece, Text};
use crate::builder::Step;
use crate::jmeter::log::Reason;

const MAX_COMPARISONS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Eq,
    Ne,
    Le,
    Ge,
    Lt,
    Gt,
    Contains,
    Lacks,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "==",
            Self::Ne => "!=",
            Self::Le => "<=",
            Self::Ge => ">=",
            Self::Lt => "<",
            Self::Gt => ">",
            Self::Contains => "contains",
            Self::Lacks => "lacks",
        }
    }

    fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Le => Self::Gt,
            Self::Ge => Self::Lt,
            Self::Lt => Self::Ge,
            Self::Gt => Self::Le,
            Self::Contains => Self::Lacks,
            Self::Lacks => Self::Contains,
        }
    }

    /// Compares as numbers if both sides are numbers.
    fn holds(self, left: &str, right: &str) -> bool {
        let numbers = left.parse::<f64>().ok().zip(right.parse::<f64>().ok());
        let order = numbers.map_or(left.cmp(right), |(left, right)| left.total_cmp(&right));
        match self {
            Self::Eq => order.is_eq(),
            Self::Le => order.is_le(),
            Self::Ge => order.is_ge(),
            Self::Contains => left.contains(right),
            Self::Ne | Self::Lt | Self::Gt | Self::Lacks => !self.negated().holds(left, right),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
struct Comparison(Text, Operator, Text);

impl Comparison {
    fn render(&self) -> String {
        let Self(left, operator, right) = self;
        let left = match left.0[..] {
            [Piece::Literal(_)] | [] => format!("join({})", left.argument()),
            _ => left.argument(),
        };
        let template = right.template();
        let right = if matches!(right.0[..], [Piece::Expression(_)]) || (right.is_safe() && !right.is_empty())
        {
            template
        } else if [" && ", " || ", " and ${", " or ${"].iter().any(|keyword| template.contains(keyword)) {
            format!("${{join({})}}", right.argument())
        } else {
            format!("\"{template}\"")
        };
        format!("${{{left}}} {} {right}", operator.symbol())
    }
}

/// True if all the comparisons of any one inner list are true.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Condition(Vec<Vec<Comparison>>);

pub(crate) enum Rendered {
    Constant(bool),
    /// The condition in a plan's syntax.
    Source(String),
}

impl Condition {
    pub fn constant(truth: bool) -> Self {
        Self(if truth { vec![Vec::new()] } else { Vec::new() })
    }

    pub fn compare(left: Text, operator: Operator, right: Text) -> Self {
        if left.is_literal() && right.is_literal() {
            Self::constant(operator.holds(&left.known_prefix(), &right.known_prefix()))
        } else {
            Self(vec![vec![Comparison(left, operator, right)]])
        }
    }

    pub fn equals(left: Text, right: &str) -> Self {
        Self::compare(left, Operator::Eq, Text::literal(right))
    }

    /// Normal forms grow exponentially, so their size is limited.
    pub fn bounded(self) -> Result<Self, Reason> {
        let size: usize = self.0.iter().map(|all| all.len() + 1).sum();
        if size > MAX_COMPARISONS { Err("it has too many parts".to_owned()) } else { Ok(self) }
    }

    pub fn or(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }

    pub fn and(&self, other: &Self) -> Result<Self, Reason> {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| [&a[..], b].concat()));
        Self(pairs.collect()).bounded()
    }

    pub fn not(&self) -> Result<Self, Reason> {
        let negated = |Comparison(left, operator, right): &Comparison| {
            vec![Comparison(left.clone(), operator.negated(), right.clone())]
        };
        self.0
            .iter()
            .try_fold(Self::constant(true), |none, all| none.and(&Self(all.iter().map(negated).collect())))
    }

    /// Whether it uses a counter or a random value, so that evaluating it once more makes a difference.
    pub fn has_side_effects(&self) -> bool {
        let is_impure = |code: &str| {
            code.contains('(') && ["counter(", "random", "one_of("].iter().any(|call| code.contains(call))
        };
        (self.0.iter().flatten())
            .flat_map(|Comparison(left, _, right)| left.0.iter().chain(&right.0))
            .any(|piece| matches!(piece, Piece::Expression(expression) if is_impure(&expression.code)))
    }

    /// The steps, to be run only if the condition holds.
    pub fn guard(&self, place: &str, steps: Vec<Step>) -> Vec<Step> {
        match self.render() {
            Rendered::Source(condition) => Step::only_if(place, condition, steps),
            Rendered::Constant(true) => steps,
            Rendered::Constant(false) => Vec::new(),
        }
    }

    pub fn render(&self) -> Rendered {
        if self.0.is_empty() || self.0.iter().any(Vec::is_empty) {
            return Rendered::Constant(!self.0.is_empty());
        }
        let all = |all: &Vec<_>| all.iter().map(Comparison::render).collect::<Vec<_>>().join(" and ");
        Rendered::Source(self.0.iter().map(all).collect::<Vec<_>>().join(" or "))
    }
}
