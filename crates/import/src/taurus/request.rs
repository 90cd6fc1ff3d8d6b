//! A request, with its headers and its think time.

use plimsoll_model::Invalid;

use super::config::Config;
use super::value::{self, Value};
use super::{body, responses};
use crate::jmeter::tree::{Element, Http, Kind, Timer};
use crate::remarks::Remarks;

pub(super) fn scripts(step: &Value) -> Option<Element> {
    let script = step.get("jsr223").filter(|script| script.is_truthy())?;
    let language = script.items().iter().find_map(|one| one.text("language")).unwrap_or("groovy".to_owned());
    Some(Element::leaf(
        &script.place,
        Kind::Unsupported {
            cause: format!("the jsr223 script ({language}) cannot be run"),
            is_sampler: false,
        },
    ))
}

pub(super) fn read(
    config: &Config,
    remarks: &mut Remarks,
    request: &Value,
    scenario: &Value,
) -> Result<Element, Invalid> {
    let inherited = |key: &str| request.get(key).or_else(|| scenario.get(key));
    let is_on = |key: &str, default| inherited(key).map_or(default, Value::is_on);
    let protocol = inherited("protocol").or_else(|| config.module("jmeter")?.get("default-protocol"));
    if let Some(protocol) = protocol.filter(|protocol| protocol.to_string() != "http") {
        request.mark_all_read();
        let cause = format!("the protocol {protocol} is not supported");
        return Ok(Element::leaf(&protocol.place, Kind::Unsupported { cause, is_sampler: true }));
    }
    let url = request
        .get_or_self("url")
        .ok_or_else(|| request.error("this is neither a request nor a block", "give it a `url`"))?
        .to_string();
    let mut http = Http {
        method: request.text("method").unwrap_or_default(),
        encoding: request.text("content-encoding").unwrap_or_default(),
        follow_redirects: Some(is_on("follow-redirects", true)),
        keep_alive: Some(is_on("keepalive", true)),
        timeout: request.get("timeout").map_or(Ok(String::new()), |time| config.milliseconds(time))?,
        path: url.clone(),
        unsupported: is_on("random-source-ip", false)
            .then_some("random-source-ip (--source gives addresses to all)"),
        ..Http::default()
    };
    body::read(config, remarks, request, scenario, &mut http)?;
    let mut children = Vec::from_iter(scripts(request));
    children.push(Element::leaf(&request.place, Kind::Headers(request.pairs("headers"))));
    if let Some(time) = inherited("think-time") {
        let timer = timer(&config.expand(time)).map_err(|invalid| invalid.at(&time.place))?;
        children.push(Element::new("Think-Time", &time.place, Kind::Timer(timer), Vec::new()));
    }
    children.extend(responses::read(remarks, request)?);
    Ok(Element::new(&request.text("label").unwrap_or(url), &request.place, Kind::Sampler(http), children))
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
        return Ok(Timer::constant(value::milliseconds(text)?));
    };
    let (mean, other) =
        (value::seconds(mean)? * 1e3, value::seconds(other.trim_start_matches([',', ' ']))? * 1e3);
    Ok(match &name[..] {
        "uniform" => Timer::Uniform { offset: (mean - other).to_string(), range: (2.0 * other).to_string() },
        "gaussian" => Timer::Gaussian { mean: mean.to_string(), deviation: other.to_string() },
        "poisson" => Timer::Poisson { offset: other.to_string(), mean: (mean - other).max(0.0).to_string() },
        _ => {
            return Err(Invalid::new(
                format!("{name:?} is not a distribution"),
                "use uniform, gaussian or poisson",
            ));
        }
    })
}
