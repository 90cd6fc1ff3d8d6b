//! A request, with its headers and its think time.

use plimsoll_model::Invalid;

use super::value::{self, Value};
use super::{Reader, config};
use crate::jmeter::tree::{Element, Http, Kind, Timer};

pub(super) fn scripts(step: &Value) -> Option<Element> {
    let script = step.get("jsr223").filter(|script| script.is_set())?;
    let language = script.items().iter().find_map(|one| one.text("language")).unwrap_or("groovy".to_owned());
    Some(Element::new(
        "",
        &script.place,
        Kind::Unsupported { cause: format!("the jsr223 script ({language}) cannot be run"), samples: false },
        Vec::new(),
    ))
}

impl Reader<'_> {
    /// A time as JMeter takes it. A variable is one in milliseconds already.
    pub(super) fn milliseconds(&self, time: &Value) -> Result<String, Invalid> {
        milliseconds(&self.filled(time)).map_err(|invalid| invalid.at(&time.place))
    }

    pub(super) fn request(&mut self, request: &Value, scenario: &Value) -> Result<Element, Invalid> {
        let inherited = |key: &str| request.get(key).or_else(|| scenario.get(key));
        let is_on = |key: &str, default| inherited(key).map_or(default, Value::is_on);
        let protocol =
            inherited("protocol").or_else(|| config::module(self.config, "jmeter")?.get("default-protocol"));
        if let Some(protocol) = protocol.filter(|protocol| protocol.to_string() != "http") {
            request.pass_over_all();
            let cause = format!("the protocol {protocol} is not supported");
            return Ok(Element::new(
                "",
                &protocol.place,
                Kind::Unsupported { cause, samples: true },
                Vec::new(),
            ));
        }
        let url = request
            .get_or_self("url")
            .ok_or_else(|| request.refuse("this is neither a request nor a block", "give it a `url`"))?
            .to_string();
        let mut http = Http {
            method: request.text("method").unwrap_or_default(),
            encoding: request.text("content-encoding").unwrap_or_default(),
            follows: Some(is_on("follow-redirects", true)),
            keeps_alive: Some(is_on("keepalive", true)),
            timeout: request.get("timeout").map_or(Ok(String::new()), |time| self.milliseconds(time))?,
            path: url.clone(),
            beyond: is_on("random-source-ip", false)
                .then_some("random-source-ip (--source gives addresses to all)"),
            ..Http::default()
        };
        self.body(request, scenario, &mut http)?;
        let mut children = Vec::from_iter(scripts(request));
        children.push(Element::new("", &request.place, Kind::Headers(request.pairs("headers")), Vec::new()));
        if let Some(time) = inherited("think-time") {
            let timer = timer(&self.filled(time)).map_err(|invalid| invalid.at(&time.place))?;
            children.push(Element::new("Think-Time", &time.place, Kind::Timer(timer), Vec::new()));
        }
        children.extend(self.extractors_and_assertions(request)?);
        Ok(Element::new(&request.text("label").unwrap_or(url), &request.place, Kind::Sampler(http), children))
    }
}

fn milliseconds(text: &str) -> Result<String, Invalid> {
    if text.contains("${") {
        Ok(text.to_owned())
    } else {
        value::seconds(text).map(|seconds| (seconds * 1e3).round().to_string())
    }
}

fn timer(text: &str) -> Result<Timer, Invalid> {
    let call = text
        .trim()
        .strip_suffix(')')
        .and_then(|call| call.split_once('('))
        .filter(|(name, _)| !name.contains('$'));
    let Some((name, (mean, other))) = call.map(|(name, both)| {
        (name.trim().to_lowercase(), both.trim().split_once([',', ' ']).unwrap_or((both, "0")))
    }) else {
        return Ok(Timer::Even { least: milliseconds(text)?, range: String::new() });
    };
    let (mean, other) =
        (value::seconds(mean)? * 1e3, value::seconds(other.trim_start_matches([',', ' ']))? * 1e3);
    Ok(match &name[..] {
        "uniform" => Timer::Even { least: (mean - other).to_string(), range: (2.0 * other).to_string() },
        "gaussian" => Timer::Normal { mean: mean.to_string(), deviation: other.to_string() },
        "poisson" => Timer::Poisson { least: other.to_string(), mean: (mean - other).max(0.0).to_string() },
        _ => {
            return Err(Invalid::new(
                format!("{name:?} is not a distribution"),
                "use uniform, gaussian or poisson",
            ));
        }
    })
}
