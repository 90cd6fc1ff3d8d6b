//! User Defined Variables, which JMeter evaluates once before the test starts.

use super::evaluator::Evaluator;
use super::variables::Binding;
use crate::builder::Step;
use crate::jmeter::tree::{Element, Kind};

/// Binds all of them, at any depth. Returns the steps that set those whose values are not known before the run.
pub(crate) fn define_variables(eval: &mut Evaluator, elements: &[Element]) -> Vec<Step> {
    let mut steps = Vec::new();
    for element in elements {
        eval.log.move_to(&element.place);
        if let Kind::Variables(pairs) = &*element.kind {
            steps.extend(pairs.iter().flat_map(|(name, source)| define(eval, name, source)));
        }
        steps.extend(define_variables(eval, &element.children));
    }
    steps
}

fn define(eval: &mut Evaluator, name: &str, source: &str) -> Vec<Step> {
    let (uses, log) = (eval.variables.uses(), eval.log.clone());
    match eval.inputs.variable(name).map_or_else(|| eval.text(source), Ok) {
        Ok(value) if value.known().is_some() => match eval.variables.usage.assigned.contains(name) {
            true => eval.variables.bind_initial(name, &value),
            false => eval.variables.bind_constant(name, &value),
        },
        // A variable that nothing reads cannot affect the load, so its problems are not reported.
        _ if !eval.variables.usage.read.contains(name) => {
            eval.log = log;
            eval.take_pending();
            eval.variables.bind(name, Binding::Unsupported(String::new()));
        }
        Ok(value) => {
            eval.log.warn(format!("{name} is evaluated once for each user, and not once for the test"));
            return [eval.take_pending(), vec![eval.set(name, &value)]].concat();
        }
        Err(reason) => eval.variables.bind(name, Binding::Unsupported(reason)),
    }
    eval.variables.forget_uses(uses);
    Vec::new()
}
