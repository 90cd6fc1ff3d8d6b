//! Counters and Random Variables.

use crate::builder::Step;
use crate::jmeter::dialects;
use crate::jmeter::eval::{Evaluator, Text};
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Counter, Element};

/// The steps that give the variable its next value.
pub(crate) fn counter(
    eval: &mut Evaluator,
    element: &Element,
    counter: &Counter,
) -> Result<Vec<Step>, Reason> {
    let integer = |eval: &mut Evaluator, source| Ok::<_, Reason>(eval.number(source)?.map(|it| it as i64));
    let (first, last) = (integer(eval, &counter.first)?.unwrap_or(0), integer(eval, &counter.last)?);
    let (name, place) = (eval.constant(&counter.name)?, &element.place);
    let step = counter.step.as_ref().map(|step| integer(eval, step)).transpose()?;
    let mut steps = Vec::new();
    let number = match step.map(Option::unwrap_or_default) {
        None => format!("random({first}, {})", last.unwrap_or(i32::MAX.into())),
        Some(step) if counter.resets_each_iteration => {
            let count = eval.variables.state(element.id(), "count", "0");
            eval.thread.prologue.push(count.set(place, &first.saturating_sub(step).to_string()));
            steps.push(count.set(place, &format!("${{sum({}, {step})}}", count.name)));
            if let Some(last) = last {
                let wrap_around = vec![count.set(place, &first.to_string())];
                steps.extend(Step::only_if(place, format!("${{{}}} > {last}", count.name), wrap_around));
            }
            count.name
        }
        Some(step) => {
            let key = eval.variables.name(format!("counter {}", element.id()), &format!("{name}s"));
            let function = if counter.per_user { "user_counter" } else { "counter" };
            let last = last.map_or(String::new(), |last| format!(", {last}"));
            format!("{function}(\"{key}\", {first}, {step}{last})")
        }
    };
    let value = formatted(Text::expression(number, true), &eval.constant(&counter.format)?)?;
    steps.push(eval.set(&name, &value));
    Ok(steps)
}

fn formatted(mut number: Text, format: &str) -> Result<Text, Reason> {
    let (prefix, digits, suffix) = dialects::number_format(format)
        .ok_or_else(|| format!("the number format {format} is not supported"))?;
    if digits > 1 {
        number = Text::call("pad", &[number, Text::literal(digits.to_string())], true);
    }
    Ok(Text::literal(prefix).concat(number).concat(Text::literal(suffix)))
}
