//! Lays a draft out as a person would: what its requests have in common is said once, at the top.

use indexmap::IndexMap;

use super::{Draft, Headers, Map, Node, Request, Scenario, Step};
use crate::Remarks;

const VERBS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
const ASSET_ENDINGS: [&str; 14] =
    ["css", "js", "mjs", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "woff", "woff2", "ttf", "eot"];

pub(super) fn warn_of_double_assets(requests: &[&mut Request], all_are_pages: bool, remarks: &mut Remarks) {
    let is_asset = |path: &str| {
        let file = path.split(['?', ';']).next().unwrap_or_default().to_ascii_lowercase();
        file.rsplit_once('.').is_some_and(|(_, ending)| ASSET_ENDINGS.contains(&ending))
    };
    let finds_assets = |request: &Request| {
        (request.page || all_are_pages) && request.assets.is_empty() && !is_asset(&request.path)
    };
    let assets: Vec<_> =
        requests.iter().filter(|request| request.method == "GET" && is_asset(&request.path)).collect();
    if let Some(first) = assets.first().filter(|_| requests.iter().any(|request| finds_assets(request))) {
        let (count, path) = (
            plimsoll_model::show::counted(assets.len() as u64, "step"),
            first.path.split('?').next().unwrap_or_default(),
        );
        let cause = format!(
            "assets may be fetched twice: pages retrieve their embedded resources, and there are steps for assets too \
             ({count}, such as {path}); drop those steps, or turn embedded resources off"
        );
        remarks.warn(&first.place, cause);
    }
}

fn commonest<T: std::hash::Hash + Eq>(values: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = IndexMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count)
}

/// Takes out each header that all the requests have, where it has its commonest value.
fn hoist(requests: Vec<&mut Request>) -> Headers {
    fn lists_of(request: &mut Request) -> impl Iterator<Item = &mut Headers> {
        [&mut request.headers].into_iter().chain(request.assets.iter_mut().map(|(headers, _)| headers))
    }
    let mut lists: Vec<&mut Headers> = requests.into_iter().flat_map(lists_of).collect();
    let mut hoisted = Vec::new();
    for (name, _) in lists.first().map_or(Vec::new(), |first| (**first).clone()) {
        let of = |list: &Headers| {
            list.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)).map(|(_, value)| value.clone())
        };
        // An inherited one would give way to a body of another format, where the other tool sends it as it is.
        if name.eq_ignore_ascii_case("content-type") {
            continue;
        }
        let values: Option<Vec<String>> = lists.iter().map(|list| of(list)).collect();
        if let Some((value, 2..)) = values.and_then(|values| commonest(values.into_iter())) {
            lists.iter_mut().for_each(|list| {
                list.retain(|(known, own)| !(known.eq_ignore_ascii_case(&name) && *own == value))
            });
            hoisted.push((name, value));
        }
    }
    hoisted
}

fn headers(headers: Headers) -> Option<Map> {
    Some(headers.into_iter().collect())
}

/// What all requests share.
struct Common {
    base: String,
    timeout: Option<String>,
}

pub(super) fn lay_out(mut draft: Draft) -> Map {
    let requests = draft.requests();
    let origins =
        requests.iter().filter(|request| request.path.starts_with('/')).map(|request| &request.origin);
    // A base must be known before the run, and a cell of a data file is not.
    let is_fixed = |origin: &&String| {
        !origin.is_empty()
            && !origin.split("${").skip(1).any(|slot| {
                slot.split('}').next().is_some_and(|name| name.contains('.') && !name.starts_with("env."))
            })
    };
    let any_origin = || commonest(requests.iter().map(|request| &request.origin).filter(is_fixed));
    let common = Common {
        base: commonest(origins.filter(is_fixed))
            .or_else(any_origin)
            .map_or(String::new(), |(origin, _)| origin.clone()),
        timeout: commonest(requests.iter().map(|request| request.timeout.clone()))
            .and_then(|(timeout, _)| timeout),
    };
    let shared = hoist(requests);
    let mut plan = Map::default()
        .with_any("name", draft.title)
        .with_any("base", Some(&common.base[..]).filter(|base| !base.is_empty()));
    plan.entries.extend(draft.settings.entries);
    plan = plan.with_any("timeout", common.timeout.clone()).with_any("headers", headers(shared));
    let mut scenarios: Vec<_> = draft
        .scenarios
        .into_iter()
        .map(|scenario| (scenario.name.clone(), common.scenario(scenario)))
        .collect();
    match &mut scenarios[..] {
        [] => {}
        [(_, only)] => plan.entries.extend(only.entries.drain(..).filter(|(key, _)| key != "weight")),
        _ => plan.set("scenarios", scenarios.into_iter().collect::<Map>()),
    }
    plan.with_any("require", Some(draft.require))
}

impl Common {
    fn scenario(&self, mut scenario: Scenario) -> Map {
        let shared = hoist(scenario.requests());
        let map =
            Map { place: Some(scenario.place), ..scenario.settings }.with_any("headers", headers(shared));
        let (once, steps) = match super::does_anything(&scenario.once) {
            true => (scenario.once, scenario.steps),
            false => (Vec::new(), [scenario.once, scenario.steps].concat()),
        };
        map.with_any("once", Some(self.steps(once))).with("steps", self.steps(steps))
    }

    fn steps(&self, steps: Vec<Step>) -> Vec<Node> {
        let node = |step| match step {
            Step::Request(request) => self.request(*request).into(),
            Step::Other(map, inner) => {
                inner.into_iter().fold(map, |map, (key, steps)| map.with(key, self.steps(steps))).into()
            }
            Step::Comment(text) => Node::Comment(text),
        };
        steps.into_iter().map(node).collect()
    }

    fn url(&self, origin: &str, path: &str) -> String {
        if origin == self.base { path.to_owned() } else { format!("{origin}{path}") }
    }

    fn request(&self, request: Request) -> Map {
        let Request { place, name, method, origin, path, page, headers: own, timeout, rest, assets } =
            request;
        let (key, says_method) = match (page, VERBS.contains(&&method[..])) {
            (true, _) => (
                "page".to_owned(),
                method != "GET" || ["body", "file", "base64"].iter().any(|body| rest.get(body).is_some()),
            ),
            (false, true) => (method.to_ascii_lowercase(), false),
            (false, false) => ("url".to_owned(), true),
        };
        let mut map = Map::at(&place)
            .with(&key, self.url(&origin, &path))
            .with_any("method", says_method.then_some(method));
        map = map.with_any("name", name).with_any("headers", headers(own));
        map.entries.extend(rest.entries);
        let some = |(own, urls): (Headers, Vec<(String, String)>)| {
            let urls: Vec<String> = urls.iter().map(|(origin, path)| self.url(origin, path)).collect();
            Map::default().with("urls", urls).with_any("headers", headers(own))
        };
        map.with_any("timeout", timeout.filter(|own| Some(own) != self.timeout.as_ref()))
            .with_any("assets", Some(assets.into_iter().map(some).collect::<Vec<_>>()))
    }
}
