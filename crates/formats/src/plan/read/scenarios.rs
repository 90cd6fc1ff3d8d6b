//! A plan's scenarios: their user options, their order, and their shares of the load.

use plimsoll_model::Invalid;
use plimsoll_model::plan::Load;
use plimsoll_model::plan::script::{OnError, Scenario, UserOptions, UserState, fetches_in};
use plimsoll_model::requirement::Requirement;

use super::headers::RawHeader;
use super::load;
use super::script::ScriptBuilder;
use super::steps::StepReader;
use crate::plan::schema::{self, Browser, Plan};
use crate::yaml::Source;

/// A scenario as it was written.
pub(super) struct RawScenario {
    name: String,
    location: String,
    keys: schema::Scenario,
}

/// Takes the scenarios out of the plan. Steps at its top level make one scenario.
pub(super) fn take(source: Source, plan: &mut Plan) -> Result<Vec<RawScenario>, Invalid> {
    let (once, steps) = (std::mem::take(&mut plan.once), std::mem::take(&mut plan.steps));
    let refuse = |cause, remedy| Err(Invalid::new(cause, remedy).at(source.name));
    match (plan.scenarios.is_empty(), steps.is_empty() && once.is_empty()) {
        (false, true) => Ok((plan.scenarios.drain(..))
            .map(|(name, keys)| RawScenario {
                name,
                location: source.location(&keys),
                keys: keys.into_inner(),
            })
            .collect()),
        (true, false) => {
            let keys = schema::Scenario { once, steps, ..Default::default() };
            Ok(vec![RawScenario { name: "main".to_owned(), location: source.name.to_owned(), keys }])
        }
        (true, true) => refuse("the plan has no steps", "give it `steps` or `scenarios`"),
        (false, false) => {
            refuse("the plan has scenarios and steps outside them", "move those into a scenario")
        }
    }
}

/// Those that a scenario has unless it gives its own.
pub(super) fn user_options(plan: &Plan) -> UserOptions {
    let forgets = plan.visitors.unwrap_or_default().forgets();
    let mut options =
        UserOptions { cookies: plan.cookies.unwrap_or(true), forgets, ..UserOptions::default() };
    apply(&mut options, &plan.browser, plan.on_error);
    options
}

/// What scenarios inherit from the plan.
#[derive(Clone, Copy)]
pub(super) struct Defaults<'a> {
    pub load: Option<&'a Load>,
    pub user_options: &'a UserOptions,
}

/// The requirements on the scenarios and on their steps are added to `requirements`.
pub(super) fn read(
    builder: &mut ScriptBuilder,
    all: &[RawScenario],
    defaults: Defaults,
    requirements: &mut Vec<Requirement>,
) -> Result<Vec<Scenario>, Invalid> {
    let mut scenarios = Vec::new();
    for raw in all {
        let prefix = if all.len() > 1 { format!("{}/", raw.name) } else { String::new() };
        let mut scenario = read_one(builder, raw, prefix, defaults, requirements)?;
        scenario.after = predecessors(builder.scope.source, &raw.keys, &scenarios)?;
        scenarios.push(scenario);
    }
    Ok(scenarios)
}

fn read_one(
    ScriptBuilder { scope, requests, .. }: &mut ScriptBuilder,
    RawScenario { name, location, keys }: &RawScenario,
    prefix: String,
    defaults: Defaults,
    requirements: &mut Vec<Requirement>,
) -> Result<Scenario, Invalid> {
    let refuse = |cause: &str, remedy| Err(Invalid::new(cause, remedy).at(location));
    let weight = match (&keys.weight, &keys.load) {
        (Some(weight), Some(_)) if **weight != 0.0 => {
            return refuse("the scenario has a weight and a load", "keep one");
        }
        (Some(weight), None) if !(0.0..1e12).contains(&**weight) => {
            return Err(scope.source.error(weight, "this is not a weight", "give 0 or more"));
        }
        (weight, _) => weight.as_deref().copied().unwrap_or(1.0),
    };

    requests.headers.push(RawHeader::all(scope.source, Some(&keys.headers), keys.auth.as_ref())?);
    scope.symbols.variables.reset(&[]);
    let mut reader = StepReader::new(scope, requests, prefix);
    let (once, steps) = (reader.read(&keys.once)?, reader.read(&keys.steps)?);
    requirements.append(&mut reader.requirements);
    if fetches_in(&steps).is_empty() {
        return refuse(&format!("the steps of {name} send no request"), "add one such as `- get: /`");
    }
    requests.headers.pop()?;

    for text in &keys.require {
        requirements.push(scope.setting(text, |text| format!("{name}: {text}").parse())?);
    }
    let load = keys.load.as_ref().map(|own| load::of_scenario(scope, own, defaults.load)).transpose()?;
    let mut user_options = defaults.user_options.clone();
    apply(&mut user_options, &keys.browser, keys.on_error);
    if user_options.forgets.contains(&UserState::Variables) && !once.is_empty() {
        let cause = "users who forget their variables would lose what their once steps gave them";
        return refuse(cause, "move those steps to the top of `steps`");
    }
    Ok(Scenario { weight, load, once, user_options, ..Scenario::alone(name, steps) })
}

/// The scenarios that `after` names. Only earlier ones can be named, so that there can be no cycle.
fn predecessors(
    source: Source,
    keys: &schema::Scenario,
    earlier: &[Scenario],
) -> Result<Vec<usize>, Invalid> {
    let index = |name: &String| {
        if keys.load.is_none() {
            return Err(Invalid::new(
                "only a scenario with its own load can wait",
                "give this scenario a `load` of its own",
            ));
        }
        let unknown = || Invalid::new(format!("no scenario above is named {name:?}"), "put that one first");
        earlier.iter().position(|scenario| scenario.name == *name).ok_or_else(unknown)
    };
    keys.after.iter().map(|name| source.at(name, index)).collect()
}

/// Overrides the options with the keys that are given.
fn apply(user_options: &mut UserOptions, browser: &Browser, on_error: Option<OnError>) {
    let UserOptions { cookies, cache, cache_rules, forgets, assets, .. } = user_options;
    *cookies = browser.cookies.unwrap_or(*cookies);
    *cache = browser.cache.unwrap_or(*cache);
    *cache_rules = browser.cache_rules.unwrap_or(*cache_rules);
    browser.forget.iter().for_each(|forget| forgets.clone_from(forget));
    assets.at_once = browser.assets_at_once.map(Into::into).or(assets.at_once);
    assets.only = browser.only_assets.clone().or(assets.only.take());
    assets.except = browser.skip_assets.clone().or(assets.except.take());
    assets.of_css = browser.css_assets.unwrap_or(assets.of_css);
    user_options.on_error = on_error.unwrap_or(user_options.on_error);
}

/// Gives each scenario with a load of its own the weight that keeps the mix if one load replaces them all.
pub(super) fn assign_weights(scenarios: &mut [Scenario], plan: Option<&Load>) -> Result<(), Invalid> {
    let weighted = || scenarios.iter().filter(|scenario| scenario.load.is_none());
    let weights: f64 = weighted().map(|scenario| scenario.weight).sum();
    let scale = match (weighted().count(), plan) {
        (0, _) => 1.0,
        _ if weights == 0.0 => {
            return Err(Invalid::new("every weight is zero", "give a scenario a weight above zero"));
        }
        (_, Some(plan)) => weights / plan.peak(),
        (count, None) if count == scenarios.len() => 1.0,
        (_, None) => {
            return Err(Invalid::new(
                "some scenarios have a load and some have none",
                "give the plan a `load` for the rest",
            ));
        }
    };
    for scenario in scenarios.iter_mut().filter(|scenario| scenario.weight > 0.0) {
        scenario.weight = scenario.load.as_ref().map_or(scenario.weight, |load| load.peak() * scale);
    }
    Ok(())
}
