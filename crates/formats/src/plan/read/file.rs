//! Reads a plan file, key by key.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_model::plan::{Load, Script};
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, units};

use super::headers::RawHeader;
use super::scenarios::{self, Defaults};
use super::scope::Scope;
use super::script::ScriptBuilder;
use super::{crash, load, table};
use crate::plan::context::Context;
use crate::plan::schema::{Plan, Value};
use crate::text::Decoded;
use crate::yaml::{self, Source};

const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct PlanFile {
    pub script: Script,
    pub load: Option<Load>,
    pub requirements: Vec<Requirement>,
    pub transport_options: TransportOptions,
    /// What was guessed or skipped in reading it, to be shown to the user.
    pub notes: Vec<String>,
}

/// The plan's transport options. The command line overrides them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TransportOptions {
    pub timeout: Option<Duration>,
    pub http2: bool,
    pub insecure: bool,
}

pub fn read(name: &str, bytes: &[u8], context: &Context) -> Result<PlanFile, Invalid> {
    let decoded = Decoded::new(name, bytes, None)?;
    if decoded.text.trim().is_empty() {
        return Err(Invalid::new("the file is empty", "a plan needs `steps` or `scenarios`").at(name));
    }
    let mut file = read_translated(name, &decoded.text, &[], context)?;
    file.notes.extend(decoded.note.map(|note| format!("{name}: {note}")));
    Ok(file)
}

/// Reads a plan that was imported from another file. `line_sources` says where there each of its lines came from.
pub fn read_translated(
    name: &str,
    text: &str,
    line_sources: &[String],
    context: &Context,
) -> Result<PlanFile, Invalid> {
    let source = Source { name, text, line_sources };
    let mut plan: Plan = yaml::read(name, text)?;
    if let Some(format) = plan.format.as_ref().filter(|format| ***format != FORMAT) {
        let cause = format!("this plan is of format {}, and this plimsoll reads format {FORMAT}", **format);
        return Err(source.error(format, cause, "use a newer plimsoll"));
    }
    let (mut builder, mut notes) = (ScriptBuilder::new(source, &plan, context)?, Vec::new());
    for (index, (name, data)) in plan.data.iter().enumerate() {
        let table = source.at(data, |data| table::read(&builder.scope, name, data, &mut notes))?;
        builder.scope.symbols.tables.push(Arc::new(table));
        builder.requests.origins.host_tables.extend(data.names_hosts.then_some(index));
    }

    let scope = &builder.scope;
    let load = plan.load.as_ref().map(|load| load::of_plan(scope, load)).transpose()?;
    let requirements = plan.require.iter().map(|value| source.at(value, |value| requirement(scope, value)));
    let mut requirements = requirements.collect::<Result<_, _>>()?;
    let timeout = scope.optional_setting(&plan.timeout, units::positive_duration)?;
    let transport_options = TransportOptions { timeout, http2: plan.http2, insecure: plan.insecure };

    let (raw, user_options) = (scenarios::take(source, &mut plan)?, scenarios::user_options(&plan));
    builder.requests.headers.push(RawHeader::all(source, Some(&plan.headers), plan.auth.as_ref())?);
    let defaults = Defaults { load: load.as_ref(), user_options: &user_options };
    let mut scenarios = scenarios::read(&mut builder, &raw, defaults, &mut requirements)?;
    let crash = crash::read(&mut builder, plan.crash.as_ref(), &scenarios, user_options)?.map(Box::new);
    builder.requests.headers.pop()?;

    let in_file = |invalid: Invalid| invalid.at(name);
    scenarios::assign_weights(&mut scenarios, load.as_ref()).map_err(in_file)?;
    let title = plan.name.unwrap_or_else(|| name.to_owned());
    let script = Script { crash, ..builder.finish(title, scenarios, plan.visitors).map_err(in_file)? };
    tracing::debug!(name, scenarios = script.scenarios.len(), tables = script.tables.len(), "read the plan");
    Ok(PlanFile { script, load, requirements, transport_options, notes })
}

/// Without quotes, YAML reads `login: p95<1s` as a map.
fn requirement(scope: &Scope, value: &Value) -> Result<Requirement, Invalid> {
    match value {
        Value::Map(entries) if let [(name, Value::Text(text))] = &entries[..] => {
            format!("{name}: {}", scope.constant(text)?).parse()
        }
        _ => scope.constant(value.as_text().unwrap_or_default())?.parse(),
    }
}
