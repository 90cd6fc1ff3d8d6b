//! A run's settings, with credentials masked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::script::{Fetch, OnError, Step, Visitors};
use crate::plan::{Arrivals, Load, LoadModel, Plan, Request, Script, Work};

const MAX_STEPS: usize = 50_000;

/// The run's settings. Credentials are masked and bodies are left out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    /// Each request as it was written, up to 50,000.
    pub steps: Vec<RequestSetup>,
    /// Null for a single fixed request.
    #[serde(default)]
    pub script: Option<ScriptSetup>,
    /// Null unless a Lua script made the requests. `steps` then has what its `wrk` table began with.
    #[serde(default)]
    pub lua: Option<LuaSetup>,
    /// If scenarios have loads of their own, this is all of them together at their peaks.
    pub load: LoadSetup,
    pub http: String,
    pub keep_alive: bool,
    pub pipeline: u32,
    /// Concurrent streams per HTTP/2 connection, if that was set.
    #[serde(default)]
    pub streams: Option<u32>,
    pub timeout_seconds: f64,
    /// Local addresses connected from; empty when the system chose.
    pub sources: Vec<String>,
    pub tls_verify: bool,
    pub tls_resume: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestSetup {
    pub method: String,
    pub url: String,
    /// The headers given, as `Name: value`.
    pub headers: Vec<String>,
    /// Null when there is no body, or its size varies.
    pub body_bytes: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LuaSetup {
    /// Its file.
    pub name: String,
    /// The longest pause that its `delay` asked for.
    pub think_seconds: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScriptSetup {
    /// The plan's title or file, or the URL that it was made from.
    pub name: String,
    pub scenarios: Vec<ScenarioSetup>,
    pub visitors: Visitors,
    /// Whether some step fetches a page with its assets.
    pub pages: bool,
    /// What one iteration consists of.
    pub unit: LoadUnit,
    /// Whether iterations were scheduled at the times in a log.
    pub replay: bool,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LoadUnit {
    /// In every scenario, one request and its redirects.
    Request,
    /// In every scenario, one page.
    Page,
    #[default]
    Iteration,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScenarioSetup {
    pub name: String,
    /// Its share of the plan's load; null when it has a load of its own.
    pub weight: Option<f64>,
    pub load: Option<LoadSetup>,
    /// The maximum think time of one iteration.
    pub think_seconds: f64,
    /// Whether an iteration continues after a step has failed.
    #[serde(default)]
    pub goes_on: bool,
}

impl ScenarioSetup {
    /// How long it ran, in a run of `seconds`.
    pub fn seconds_in(&self, seconds: f64) -> f64 {
        self.load.as_ref().and_then(|load| load.duration_seconds).map_or(seconds, |own| own.min(seconds))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// A number of virtual users, each waiting for its response.
    #[default]
    Closed,
    /// An arrival rate, however slow the server is.
    Open,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LoadSetup {
    pub model: Model,
    /// The maximum virtual users of a closed model, or the limit on an open model's connections.
    pub connections: u32,
    /// An open model's highest rate, per second.
    pub rate: Option<f64>,
    /// The seed of Poisson arrivals; null when they are evenly spaced.
    pub poisson_seed: Option<u64>,
    /// Empty when the level never changes.
    pub stages: Vec<StageSetup>,
    pub warmup_seconds: f64,
    pub duration_seconds: Option<f64>,
    pub iterations: Option<u64>,
}

/// A linear ramp between two levels, in virtual users or in iterations per second.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StageSetup {
    pub seconds: f64,
    pub from: f64,
    pub to: f64,
}

impl Setup {
    /// Whether a failed iteration may have left steps unsent.
    pub fn failure_ends_iteration(&self) -> bool {
        !self.script.as_ref().is_some_and(|script| script.scenarios.iter().all(|scenario| scenario.goes_on))
    }

    /// The unit of a rate or a count: a request, a page or an iteration.
    pub fn unit(&self) -> &'static str {
        self.script.as_ref().map_or(LoadUnit::Request, |script| script.unit).into()
    }

    /// The maximum think time of an iteration.
    pub fn think_seconds(&self) -> f64 {
        let scenarios = self.script.iter().flat_map(|script| &script.scenarios);
        let delay = self.lua.as_ref().map_or(0.0, |lua| lua.think_seconds);
        scenarios.map(|scenario| scenario.think_seconds).fold(delay, f64::max)
    }
}

impl From<&Plan> for Setup {
    fn from(plan: &Plan) -> Self {
        let transport = &plan.transport;
        Self {
            steps: match &plan.work {
                Work::Request(request) => vec![request.into()],
                Work::Lua(lua) => vec![(&lua.request).into()],
                Work::Script(script) => {
                    script.fetches().into_iter().take(MAX_STEPS).map(RequestSetup::from).collect()
                }
            },
            lua: match &plan.work {
                Work::Lua(lua) => Some(LuaSetup { name: lua.name.clone(), think_seconds: 0.0 }),
                _ => None,
            },
            script: plan.script().map(ScriptSetup::from),
            load: LoadSetup::from(&plan.whole_load()),
            streams: transport.streams,
            http: transport.version.as_str().to_owned(),
            keep_alive: transport.keep_alive,
            pipeline: transport.pipeline,
            timeout_seconds: transport.timeout.as_secs_f64(),
            sources: transport.sources.iter().map(ToString::to_string).collect(),
            tls_verify: transport.tls.verify,
            tls_resume: transport.tls.resume,
        }
    }
}

impl From<&Request> for RequestSetup {
    fn from(request: &Request) -> Self {
        let headers = request.headers.iter();
        Self {
            method: request.method.as_str().to_owned(),
            url: request.target.to_string(),
            headers: headers
                .map(|h| format!("{}: {}", h.name(), plimsoll_secrets::mask_header(h.name(), h.value())))
                .collect(),
            body_bytes: request.body.as_ref().map(|body| body.len() as u64),
        }
    }
}

impl From<&Fetch> for RequestSetup {
    fn from(fetch: &Fetch) -> Self {
        let headers = fetch.headers.iter();
        Self {
            method: fetch.method.to_string(),
            url: plimsoll_secrets::mask_url(&fetch.url.to_string()),
            headers: headers
                .map(|(name, value)| {
                    format!("{name}: {}", plimsoll_secrets::mask_header(name, &value.to_string()))
                })
                .collect(),
            body_bytes: fetch.body.as_ref().and_then(|body| Some(body.fixed()?.len() as u64)),
        }
    }
}

impl From<&Script> for ScriptSetup {
    fn from(script: &Script) -> Self {
        let scenarios = script.scenarios.iter().map(|scenario| ScenarioSetup {
            name: scenario.name.clone(),
            weight: scenario.load.is_none().then_some(scenario.weight),
            load: scenario.load.as_ref().map(LoadSetup::from),
            think_seconds: scenario.think_time().as_secs_f64(),
            goes_on: scenario.user_options.on_error == OnError::Continue,
        });
        let units = script.scenarios.iter().map(|scenario| unit_of(&scenario.steps));
        Self {
            unit: common(units),
            name: script.name.clone(),
            scenarios: scenarios.collect(),
            visitors: script.visitors,
            pages: script.fetches().iter().any(|fetch| fetch.page),
            replay: script.timetable.is_some(),
        }
    }
}

fn unit_of(steps: &[Step]) -> LoadUnit {
    let mut sending = steps.iter().filter(|step| !matches!(step, Step::Think(_) | Step::Set(..)));
    match (sending.next(), sending.next()) {
        (Some(Step::Fetch(fetch)), None) if fetch.page => LoadUnit::Page,
        (Some(Step::Fetch(_)), None) => LoadUnit::Request,
        (Some(Step::OneOf { branches, .. }), None) => common(branches.iter().map(|steps| unit_of(steps))),
        _ => LoadUnit::Iteration,
    }
}

fn common(mut units: impl Iterator<Item = LoadUnit>) -> LoadUnit {
    units.next().filter(|first| units.all(|unit| unit == *first)).unwrap_or_default()
}

impl From<&Load> for LoadSetup {
    fn from(load: &Load) -> Self {
        let peak = load.peak();
        let steady = load.stages.iter().all(|stage| stage.from == peak && stage.to == peak);
        let stages = load.stages.iter().filter(|_| !steady);
        let open = load.model != LoadModel::Closed;
        Self {
            model: if open { Model::Open } else { Model::Closed },
            connections: load.max_users(),
            rate: open.then_some(peak),
            poisson_seed: match load.model {
                LoadModel::Open { arrivals: Arrivals::Poisson { seed }, .. } => Some(seed),
                _ => None,
            },
            stages: stages
                .map(|s| StageSetup { seconds: s.duration.as_secs_f64(), from: s.from, to: s.to })
                .collect(),
            warmup_seconds: load.warmup.as_secs_f64(),
            duration_seconds: load.duration.map(|duration| duration.as_secs_f64()),
            iterations: load.iterations,
        }
    }
}
