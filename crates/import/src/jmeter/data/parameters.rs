//! User Parameters and Set Variables Actions.

use crate::builder::Step;
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;

pub(crate) fn set_variables<'v>(
    eval: &mut Evaluator,
    values: impl Iterator<Item = (&'v str, &'v str)>,
) -> Result<Vec<Step>, Reason> {
    let mut steps = Vec::new();
    for (name, source) in values {
        let value = eval.text(source)?;
        steps.extend(eval.take_pending());
        steps.push(eval.set(name, &value));
    }
    Ok(steps)
}

/// Each thread takes the values of one column.
pub(crate) fn user_parameters(
    eval: &mut Evaluator,
    rows: &[(String, Vec<String>)],
) -> Result<Vec<Step>, Reason> {
    let (columns, mut steps) = (rows.iter().map(|(_, row)| row.len()).max().unwrap_or(0), Vec::new());
    for column in 0..columns {
        let values = rows.iter().map(|(name, row)| (&name[..], row.get(column).map_or("", String::as_str)));
        let assignments = set_variables(eval, values)?;
        if columns == 1 {
            return Ok(assignments);
        }
        let thread = eval.thread_number().argument();
        let condition = format!("${{remainder({thread}, {columns})}} == {}", (column + 1) % columns);
        steps.extend(Step::only_if(eval.log.place(), condition, assignments));
    }
    Ok(steps)
}
