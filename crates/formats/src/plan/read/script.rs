//! The start and the end of reading any script, from a plan or from the command line.

use plimsoll_model::plan::Script;
use plimsoll_model::plan::script::{Scenario, Visitors};
use plimsoll_model::{Invalid, secrets};

use super::headers::HeaderStack;
use super::origins::OriginResolver;
use super::request::RequestReader;
use super::scope::Scope;
use super::symbols::{Symbols, check_name};
use crate::plan::context::{Context, Overrides};
use crate::plan::schema::{Plan, Settings};
use crate::yaml::Source;

pub(super) struct ScriptBuilder<'a> {
    pub scope: Scope<'a>,
    pub requests: RequestReader<'a>,
    overrides: &'a Overrides,
}

impl<'a> ScriptBuilder<'a> {
    /// Declares the variables and the hosts of the command line and of the plan.
    pub fn new(source: Source<'a>, plan: &Plan, context: &Context<'a>) -> Result<Self, Invalid> {
        let overrides = context.overrides;
        let mut scope = Scope { source, symbols: Symbols::new(context.environment), files: context.files };
        declare_constants(&mut scope, &plan.variables, overrides)?;
        let mut origins =
            OriginResolver::new(scope.optional_setting(&plan.base, str::parse)?, overrides.base.clone())?;
        for host in &overrides.hosts {
            origins.allow(host).map_err(|invalid| invalid.at("--allow-host"))?;
        }
        declare_variables(&mut scope, &plan.initial, overrides)?;
        for host in &plan.hosts {
            scope.setting(host, |host| origins.allow(host))?;
        }
        let requests = RequestReader {
            headers: HeaderStack::new(&overrides.headers),
            origins,
            all_pages: overrides.page,
        };
        Ok(Self { scope, requests, overrides })
    }

    pub fn finish(
        self,
        name: String,
        mut scenarios: Vec<Scenario>,
        visitors: Option<Visitors>,
    ) -> Result<Script, Invalid> {
        let Self { scope: Scope { symbols, .. }, requests, overrides } = self;
        for options in scenarios.iter_mut().map(|scenario| &mut scenario.user_options) {
            options.cookies = overrides.cookies.unwrap_or(options.cookies);
            if let Some(visitors) = overrides.visitors {
                options.forgets = visitors.forgets();
            }
        }
        Ok(Script {
            name,
            scenarios,
            counters: symbols.counters(),
            tables: symbols.tables,
            variables: symbols.variables.names.into_iter().collect(),
            initial: symbols.variables.initial,
            origins: requests.origins.finish()?,
            visitors: overrides.visitors.or(visitors).unwrap_or_default(),
            timetable: None,
            crash: None,
        })
    }
}

fn declare_constants(scope: &mut Scope, constants: &Settings, overrides: &Overrides) -> Result<(), Invalid> {
    for (name, value) in &overrides.variables {
        check_name(name).map_err(|invalid| invalid.at("--var"))?;
        scope.symbols.constants.insert(name.clone(), value.clone());
    }
    for (name, value) in constants {
        if !scope.symbols.constants.contains_key(name) {
            let value = scope
                .source
                .at(value, |text| check_name(name).and_then(|()| scope.constant(text.as_ref())))?;
            register_if_secret(name, &value);
            scope.symbols.constants.insert(name.clone(), value);
        }
    }
    Ok(())
}

/// A `--var` that names one of them is its starting value, and not a constant.
fn declare_variables(scope: &mut Scope, initial: &Settings, overrides: &Overrides) -> Result<(), Invalid> {
    for (name, value) in initial {
        let is_overridden = overrides.variables.iter().any(|(given, _)| given == name);
        let text = match is_overridden.then(|| scope.symbols.constants.shift_remove(name)).flatten() {
            Some(text) => text,
            None => scope.source.at(value, |text| scope.constant(text.as_ref()))?,
        };
        scope.source.at(value, |_| scope.symbols.assign(name))?;
        register_if_secret(name, &text);
        scope.symbols.variables.initial.push(text);
    }
    Ok(())
}

/// A variable that is named like a secret may be sent under any other name. A value from the environment is already
/// masked, by its own template.
fn register_if_secret(name: &str, value: &str) {
    if secrets::is_secret_name(name) && secrets::mask_traffic(value) == value {
        secrets::register_possible(value, &format!("${{{name}}}"));
    }
}
