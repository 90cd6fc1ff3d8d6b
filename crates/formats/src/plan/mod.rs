//! plimsoll's own plans. [`file`] is what is written, and a [`Reader`] turns that into a [`Script`], naming the line
//! and column of whatever it refuses.

mod body;
mod condition;
mod crash;
mod fetch;
mod file;
mod functions;
mod headers;
mod load;
mod names;
mod origins;
mod response;
mod scenarios;
mod steps;
mod template;
#[cfg(test)]
mod tests;
mod url;
mod value;

use std::sync::Arc;
use std::time::Duration;

pub use body::LARGEST_BODY;
use file::{File, Text, Texts};
use headers::Inherited;
use names::{Names, check_name};
use origins::Addresser;
use plimsoll_model::plan::script::{Scenario, Visitors};
use plimsoll_model::plan::{Header, Load, Script, Table, Target};
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, secrets, units};
use serde_saphyr::Spanned;
pub use template::has_slots;
pub use url::{TypedBody, of_replay, of_url};
use value::{Json, Scalars};

use crate::{Decoded, data, yaml};

/// The largest plan that is read, in bytes.
pub const LARGEST: u64 = 20_000_000;
const FORMAT: u32 = 1;

/// Reads a file that a plan names, of at most this many bytes.
pub type Files<'a> = &'a dyn Fn(&str, u64) -> Result<Vec<u8>, Invalid>;

/// All that a plan may draw on from outside itself.
pub struct Context<'a> {
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    pub files: Files<'a>,
    pub overrides: &'a Overrides,
}

/// What the command line says, which counts for more than the plan.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub base: Option<Target>,
    pub headers: Vec<Header>,
    pub variables: Vec<(String, String)>,
    pub hosts: Vec<String>,
    pub visitors: Option<Visitors>,
    pub cookies: Option<bool>,
    /// Every `get` fetches a page with its assets.
    pub page: bool,
    /// A bare URL's redirects are followed.
    pub follow: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PlanFile {
    pub script: Script,
    pub load: Option<Load>,
    pub requirements: Vec<Requirement>,
    pub wishes: Wishes,
    /// What was guessed or left out in reading it, for the user to be told.
    pub notes: Vec<String>,
}

/// How a plan wants its requests to travel, unless the command line says otherwise.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Wishes {
    pub timeout: Option<Duration>,
    pub http2: bool,
    pub insecure: bool,
}

pub fn schema() -> schemars::Schema {
    schemars::schema_for!(File)
}

/// Whether this YAML is meant as a plan, and not as an experiment or a result.
pub fn is_plan(bytes: &[u8]) -> bool {
    let is_key = |line: &str| line.starts_with("steps:") || line.starts_with("scenarios:");
    crate::glimpse(bytes).lines().any(is_key)
}

pub fn read(name: &str, bytes: &[u8], context: &Context) -> Result<PlanFile, Invalid> {
    let source = Decoded::new(name, bytes, None)?;
    if source.text.trim().is_empty() {
        return Err(Invalid::new("the file is empty", "a plan needs `steps` or `scenarios`").at(name));
    }
    let mut file = read_translated(name, &source.text, &[], context)?;
    file.notes.extend(source.note().map(|note| format!("{name}: {note}")));
    Ok(file)
}

/// Reads a plan that was made from another file. `places` says where there each of its lines came from.
pub fn read_translated(
    name: &str,
    source: &str,
    places: &[String],
    context: &Context,
) -> Result<PlanFile, Invalid> {
    let file: File = yaml::read(name, source)?;
    let mut reader = Reader { places, ..Reader::new(name, source, context) };
    if let Some(format) = file.format.as_ref().filter(|format| format.value != FORMAT) {
        let cause =
            format!("this plan is of format {}, and this plimsoll reads format {FORMAT}", format.value);
        return Err(Invalid::new(cause, "use a newer plimsoll").at(reader.place(format)));
    }
    reader.begin(&file.variables, file.base.as_ref())?;
    reader.begin_with(&file.initial)?;
    for host in &file.hosts {
        let allowed = reader.constant(&host.value).and_then(|host| reader.addresser.allow(&host));
        allowed.map_err(|invalid| invalid.at(reader.place(host)))?;
    }
    let mut notes = Vec::new();
    for (name, data) in &file.data {
        reader.naming_hosts.extend(data.value.names_hosts.then_some(reader.names.tables.len()));
        reader.names.tables.push(Arc::new(reader.at(data, |data| reader.table(name, data, &mut notes))?));
    }
    let load = file.load.as_ref().map(|load| reader.load(load, None)).transpose()?;
    for written in &file.require {
        reader.requirements.push(reader.at(written, |json| reader.requirement(json))?);
    }
    let timeout = reader.setting(file.timeout.as_ref(), units::positive_duration)?;
    let wishes = Wishes { timeout, http2: file.http2, insecure: file.insecure };
    let (title, visitors) = (file.name.clone(), file.visitors);
    let (scenarios, crash) = reader.scenarios(file, load.as_ref())?;
    let requirements = std::mem::take(&mut reader.requirements);
    let script = reader.finish(title.unwrap_or_else(|| name.to_owned()), scenarios, visitors);
    let script = script.map(|script| Script { crash: crash.map(Box::new), ..script });
    Ok(PlanFile { script: script.map_err(|invalid| invalid.at(name))?, load, requirements, wishes, notes })
}

struct Reader<'a> {
    name: &'a str,
    source: &'a str,
    places: &'a [String],
    context: &'a Context<'a>,
    names: Names<'a>,
    addresser: Addresser,
    inherited: Vec<Inherited>,
    requirements: Vec<Requirement>,
    /// What the names of this scenario's steps begin with in a requirement.
    prefix: String,
    /// The tables whose cells may name hosts.
    naming_hosts: Vec<usize>,
    /// How many loops the step being read is in.
    loops: u32,
}

impl<'a> Reader<'a> {
    fn new(name: &'a str, source: &'a str, context: &'a Context<'a>) -> Self {
        let (constants, tables, variables, given, initial, counters) = Default::default();
        let names = Names {
            environment: context.environment,
            constants,
            tables,
            variables,
            given,
            initial,
            counters,
        };
        let (places, addresser, inherited, requirements, prefix, naming_hosts, loops) = Default::default();
        Self {
            name,
            source,
            places,
            context,
            names,
            addresser,
            inherited,
            requirements,
            prefix,
            naming_hosts,
            loops,
        }
    }

    fn begin(&mut self, variables: &Texts, base: Option<&Text>) -> Result<(), Invalid> {
        let overrides = self.context.overrides;
        for (name, value) in &overrides.variables {
            check_name(name).map_err(|invalid| invalid.at("--var"))?;
            self.names.constants.insert(name.clone(), value.clone());
        }
        for (name, value) in variables {
            if !self.names.constants.contains_key(name) {
                let value = self.at(value, |text| check_name(name).and_then(|()| self.constant(text)))?;
                keep_if_secret(name, &value);
                self.names.constants.insert(name.clone(), value);
            }
        }
        self.addresser = Addresser::new(self.setting(base, str::parse)?, overrides.base.clone())?;
        overrides
            .hosts
            .iter()
            .try_for_each(|host| self.addresser.allow(host).map_err(|invalid| invalid.at("--allow-host")))
    }

    fn begin_with(&mut self, initial: &Texts) -> Result<(), Invalid> {
        for (name, value) in initial {
            let is_typed = self.context.overrides.variables.iter().any(|(typed, _)| typed == name);
            let typed = is_typed.then(|| self.names.constants.shift_remove(name)).flatten();
            let text = typed.map_or_else(|| self.at(value, |text| self.constant(text)), Ok)?;
            self.names.give(name).map_err(|invalid| invalid.at(self.place(value)))?;
            keep_if_secret(name, &text);
            self.names.initial.push(text);
        }
        Ok(())
    }

    fn finish(
        self,
        name: String,
        mut scenarios: Vec<Scenario>,
        visitors: Option<Visitors>,
    ) -> Result<Script, Invalid> {
        let overrides = self.context.overrides;
        for user_options in scenarios.iter_mut().map(|scenario| &mut scenario.user_options) {
            user_options.cookies = overrides.cookies.unwrap_or(user_options.cookies);
            overrides.visitors.iter().for_each(|visitors| user_options.forgets = visitors.forgets());
        }
        Ok(Script {
            name,
            scenarios,
            tables: self.names.tables,
            variables: self.names.variables,
            initial: self.names.initial,
            counters: self.names.counters.into_inner().into_iter().collect(),
            origins: self.addresser.finish()?,
            visitors: overrides.visitors.or(visitors).unwrap_or_default(),
            timetable: None,
            crash: None,
        })
    }

    fn table(&self, name: &str, data: &file::Data, notes: &mut Vec<String>) -> Result<Table, Invalid> {
        check_name(name)?;
        let path = self.constant(&data.file)?;
        let bytes = (self.context.files)(&path, Table::LARGEST / 3)?;
        // The columns that the plan uses tell the header from a title above it, and one separator from another.
        let starts = [format!("${{{name}."), format!("({name}."), format!(", {name}.")];
        let uses = starts.iter().flat_map(|start| self.source.split(start.as_str()).skip(1));
        let cells = uses.filter_map(|rest| rest.split(['}', ')']).next());
        let wanted: Vec<&str> =
            cells.flat_map(|cell| [cell, cell.split(',').next().unwrap_or(cell)]).map(str::trim).collect();
        let file::Data { separator, skip, plain, spare_cells, .. } = *data;
        let encoding = data.encoding.as_ref().map(|name| self.constant(name)?.parse()).transpose()?;
        let (wanted, columns) = (&wanted[..], &data.columns[..]);
        let hints = data::Hints { wanted, columns, encoding, separator, skip, plain, spare_cells };
        data::read(name, data.order, &path, &bytes, &hints, notes)
    }

    /// Adds requirements on the named step, or else on the scenario.
    fn require(&mut self, step: Option<&str>, written: &[Text]) -> Result<(), Invalid> {
        for text in written {
            let whole = |text: &str| format!("{}{}: {text}", self.prefix, step.unwrap_or_default()).parse();
            self.requirements.extend(self.setting(Some(text), whole)?);
        }
        Ok(())
    }

    /// Without quotes, YAML reads `login: p95<1s` as a map.
    fn requirement(&self, json: &Json) -> Result<Requirement, Invalid> {
        match json {
            Json::Map(entries) if let [(name, Json::Text(text))] = &entries[..] => {
                format!("{name}: {}", self.constant(text)?).parse()
            }
            _ => self.constant(json.as_text().unwrap_or_default())?.parse(),
        }
    }

    fn place<T>(&self, written: &Spanned<T>) -> String {
        let origin =
            (written.referenced.line() as usize).checked_sub(1).and_then(|line| self.places.get(line));
        origin.cloned().unwrap_or_else(|| yaml::place(self.name, written.referenced))
    }

    /// Reads a value, and puts its place on any error.
    fn at<T, R>(
        &self,
        written: &Spanned<T>,
        read: impl FnOnce(&T) -> Result<R, Invalid>,
    ) -> Result<R, Invalid> {
        read(&written.value).map_err(|invalid| invalid.at(self.place(written)))
    }

    /// Text whose templates can all be filled in now.
    fn constant(&self, text: &str) -> Result<String, Invalid> {
        let template = self.names.template(text, template::PLAIN)?;
        let remedy =
            "use only `variables` and the environment here; a `set` step gives each user its own value";
        let fixed =
            template.fixed().ok_or_else(|| Invalid::new("this must be known before the run", remedy))?;
        Ok(String::from_utf8_lossy(fixed).into_owned())
    }

    fn setting<R>(
        &self,
        written: Option<&Text>,
        parse: impl FnOnce(&str) -> Result<R, Invalid>,
    ) -> Result<Option<R>, Invalid> {
        written.map(|written| self.at(written, |text| parse(&self.constant(text)?))).transpose()
    }

    /// A single value, with a number as the file spells it.
    fn spelling<T>(&self, json: &Json, written: &Spanned<T>) -> Option<String> {
        match json {
            Json::Bare(_) | Json::Inexact(..) => yaml::spelling(self.source, written),
            other => other.as_text().map(str::to_owned),
        }
    }

    fn texts(&self, written: &Spanned<Scalars>) -> Result<Vec<String>, Invalid> {
        let texts = match &written.value.0 {
            Json::List(items) => {
                items.iter().map(|item| item.as_written(self.source).map(str::to_owned)).collect()
            }
            one => self.spelling(one, written).map(|text| vec![text]),
        };
        let remedy = "put quotes around text that holds braces, such as \"${name}\"";
        texts.ok_or_else(|| {
            Invalid::new("this is not a value or a list of values", remedy).at(self.place(written))
        })
    }
}

/// A variable that is named like a secret may be sent under any other name. What it has from the environment keeps
/// its own template.
fn keep_if_secret(name: &str, value: &str) {
    if secrets::is_secret_name(name) && secrets::mask_traffic(value) == value {
        secrets::keep_possible(value, &format!("${{{name}}}"));
    }
}
