//! Lays a plan out as a person would: what its requests have in common is written once, at the top.

use indexmap::IndexMap;
use plimsoll_formats::plan::schema::{self, Assets, Plan, Settings, Steps, Text};
use plimsoll_formats::template::placeholders;

use super::request::{Headers, Request};
use super::step::{Block, Scenario, Step, does_anything};

pub(super) fn lay_out(mut plan: Plan, mut scenarios: Vec<Scenario>) -> Plan {
    let requests: Vec<_> = scenarios.iter_mut().flat_map(Scenario::requests).collect();
    let common = Common::of(&requests);
    plan.base = Some(&common.base[..]).filter(|base| !base.is_empty()).map(Into::into);
    plan.timeout = common.timeout.clone().map(Into::into);
    plan.headers = hoist_headers(requests);
    match <[Scenario; 1]>::try_from(scenarios) {
        Ok([only]) => {
            let schema::Scenario { load, browser, on_error, once, steps, .. } = common.scenario(only);
            let browser = if browser == Default::default() { plan.browser } else { browser };
            Plan {
                load: load.or(plan.load),
                browser,
                on_error: on_error.or(plan.on_error),
                once,
                steps,
                ..plan
            }
        }
        Err(several) => {
            let scenarios =
                several.into_iter().map(|one| (one.name.clone(), common.scenario(one).into())).collect();
            Plan { scenarios, ..plan }
        }
    }
}

/// What most requests share, and so need not repeat.
struct Common {
    base: String,
    timeout: Option<String>,
}

impl Common {
    fn of(requests: &[&mut Request]) -> Self {
        // A base must be known before the run, and a cell of a data file is not.
        let is_constant = |origin: &&String| {
            !origin.is_empty()
                && !placeholders(origin).any(|name| name.contains('.') && !name.starts_with("env."))
        };
        let with_path = requests.iter().filter(|request| request.path.starts_with('/'));
        let base = most_common(with_path.map(|request| &request.origin).filter(is_constant))
            .or_else(|| most_common(requests.iter().map(|request| &request.origin).filter(is_constant)));
        let timeout = most_common(requests.iter().map(|request| &request.timeout));
        Self {
            base: base.map_or(String::new(), |(origin, _)| origin.clone()),
            timeout: timeout.and_then(|(timeout, _)| timeout.clone()),
        }
    }

    fn scenario(&self, mut scenario: Scenario) -> schema::Scenario {
        let headers = hoist_headers(scenario.requests());
        let Scenario { place, keys, mut once, mut steps, .. } = scenario;
        if !does_anything(&once) {
            steps.splice(..0, once.drain(..));
        }
        schema::Scenario {
            source: Some(place),
            headers,
            once: self.steps(once),
            steps: self.steps(steps),
            ..keys
        }
    }

    fn steps(&self, steps: Vec<Step>) -> Steps {
        let lay_out = |step| match step {
            Step::Request(request) => self.request(*request),
            Step::Block(block) => self.block(*block),
            Step::Comment(text) => schema::Step { comment: Some(text), ..Default::default() },
        };
        steps.into_iter().map(lay_out).map(Into::into).collect()
    }

    fn block(&self, Block { place, mut keys, steps, otherwise }: Block) -> schema::Step {
        let list = |steps: Vec<Step>| (!steps.is_empty()).then(|| self.steps(steps));
        match keys.one_of.as_mut().or(keys.shuffle.as_mut()) {
            Some(choices) => *choices = self.steps(steps),
            None => keys.steps = list(steps),
        }
        schema::Step { source: Some(place), else_: list(otherwise), ..keys }
    }

    fn request(&self, request: Request) -> schema::Step {
        let Request { place, method, origin, path, page, headers, timeout, assets, keys: mut step } = request;
        let url = Some(self.url(&origin, &path));
        if page {
            let has_body = step.body.is_some() || step.file.is_some() || step.base64.is_some();
            (step.page, step.method) = (url, (method != "GET" || has_body).then(|| method.into()));
        } else if let Some(key) = step.key_for_method(&method) {
            *key = url;
        } else {
            (step.url, step.method) = (url, Some(method.into()));
        }
        let group = |(headers, urls): (Headers, Vec<(String, String)>)| Assets {
            urls: urls.iter().map(|(origin, path)| self.url(origin, path)).collect(),
            headers: settings(headers),
        };
        schema::Step {
            source: Some(place),
            headers: settings(headers),
            timeout: timeout.filter(|own| Some(own) != self.timeout.as_ref()).map(Into::into),
            assets: (!assets.is_empty()).then(|| assets.into_iter().map(group).collect()),
            ..step
        }
    }

    fn url(&self, origin: &str, path: &str) -> Text {
        if origin == self.base { path.into() } else { format!("{origin}{path}").into() }
    }
}

/// With its count. Of several that are equally common, it is the first.
fn most_common<T: std::hash::Hash + Eq>(values: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = IndexMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count)
}

/// Takes out each header that all the requests have, wherever it has its most common value.
fn hoist_headers(requests: Vec<&mut Request>) -> Settings {
    fn lists_of(request: &mut Request) -> impl Iterator<Item = &mut Headers> {
        [&mut request.headers].into_iter().chain(request.assets.iter_mut().map(|(headers, _)| headers))
    }
    let mut lists: Vec<&mut Headers> = requests.into_iter().flat_map(lists_of).collect();
    let mut hoisted = Settings::new();
    for (name, _) in lists.first().map_or(Vec::new(), |first| (**first).clone()) {
        // A body of another format would replace an inherited Content-Type, where the other tool sends it as it is.
        if name.eq_ignore_ascii_case("content-type") {
            continue;
        }
        let value_in = |list: &Headers| {
            list.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)).map(|(_, value)| value.clone())
        };
        let values: Option<Vec<String>> = lists.iter().map(|list| value_in(list)).collect();
        if let Some((value, 2..)) = values.and_then(|values| most_common(values.into_iter())) {
            for list in &mut lists {
                list.retain(|(known, own)| !(known.eq_ignore_ascii_case(&name) && *own == value));
            }
            hoisted.insert(name, value.into());
        }
    }
    hoisted
}

fn settings(headers: Headers) -> Option<Settings> {
    (!headers.is_empty()).then(|| headers.into_iter().map(|(name, value)| (name, value.into())).collect())
}
