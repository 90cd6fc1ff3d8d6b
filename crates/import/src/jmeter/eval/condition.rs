//! The conditions of If and While Controllers.

use super::evaluator::Evaluator;
use super::logic::{Condition, Operator};
use super::script;
use super::text::Text;
use crate::jmeter::log::Reason;
use crate::jmeter::syntax::{self, Token};

/// A script, or else text that must be `true`.
pub(crate) fn if_condition(eval: &mut Evaluator, source: &str, is_script: bool) -> Result<Condition, Reason> {
    match script_in(source).or_else(|| is_script.then(|| source.to_owned())) {
        Some(script) => run(eval, source, &script),
        None => Ok(Condition::equals(lowercase_text(eval, source)?, "true")),
    }
}

/// A call of a script function, or else text that must not be `false`.
pub(crate) fn while_condition(eval: &mut Evaluator, source: &str) -> Result<Condition, Reason> {
    match script_in(source) {
        Some(script) => run(eval, source, &script),
        None => Ok(Condition::compare(lowercase_text(eval, source)?, Operator::Ne, Text::literal("false"))),
    }
}

/// The script, if the whole condition is one call of a script function.
fn script_in(source: &str) -> Option<String> {
    match &syntax::parse(source.trim(), false)[..] {
        [Token::Call(name, arguments)] if script::FUNCTIONS.contains(name) => {
            Some(arguments[0].replace("\\,", ","))
        }
        _ => None,
    }
}

fn run(eval: &mut Evaluator, source: &str, script: &str) -> Result<Condition, Reason> {
    script::condition(eval, source.trim().starts_with("${__jexl"), script)
        .map_err(|reason| format!("the script of the condition cannot be run ({reason})"))
}

/// JMeter accepts `true` and `false` in any case.
fn lowercase_text(eval: &mut Evaluator, source: &str) -> Result<Text, Reason> {
    for token in syntax::parse(source.trim(), false) {
        if let Token::Variable(name) = token {
            eval.variables.allow_unassigned(name);
        }
    }
    let text = eval.text(source.trim())?;
    if text.0.len() > 1 {
        eval.log.warn("this condition is not evaluated by JMeter either; put it in ${__jexl3(…)}");
    }
    Ok(match text.known() {
        Some(known) if known != known.trim().to_lowercase() => Text::literal(known.trim().to_lowercase()),
        None if text != eval.thread.last_sample_ok() => Text::call("lower", &[text], false),
        _ => text,
    })
}
