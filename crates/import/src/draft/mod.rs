//! A plan before it is written out. Its texts are in the plan's own language, templates and all.

mod environment;
mod tidy;
mod yaml;

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use plimsoll_model::plan::template::Escape;
pub(crate) use yaml::{Map, Node};

use crate::{Remarks, Sources, Translation, Weight};

pub(crate) const FORM: &str = "application/x-www-form-urlencoded";

pub(crate) type Headers = Vec<(String, String)>;

#[derive(Default)]
pub(crate) struct Draft {
    pub title: Option<String>,
    /// Lines for the comment at the top.
    pub comments: Vec<String>,
    /// Keys of the top level that are no concern of tidying.
    pub settings: Map,
    pub scenarios: Vec<Scenario>,
    pub require: Vec<String>,
    /// The environment variables that it was made with, and their values.
    pub environment: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct Scenario {
    pub name: String,
    pub place: String,
    /// The index of the Taurus execution that it is a part of.
    pub execution: usize,
    /// Its load and its habits.
    pub settings: Map,
    pub once: Vec<Step>,
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub(crate) enum Step {
    Request(Box<Request>),
    /// Its own keys, and the lists of steps that it holds.
    Other(Map, Vec<(&'static str, Vec<Step>)>),
    Comment(String),
}

#[derive(Clone, Default)]
pub(crate) struct Request {
    pub place: String,
    pub name: Option<String>,
    pub method: String,
    /// Empty where the path is a whole URL, or is added to the plan's base.
    pub origin: String,
    pub path: String,
    pub page: bool,
    pub headers: Headers,
    pub timeout: Option<String>,
    /// Its other keys.
    pub rest: Map,
    /// A page's assets: the headers that some have in common, and the origin and path of each.
    pub assets: Vec<(Headers, Vec<(String, String)>)>,
}

/// Text that is to be sent as it is.
pub(crate) fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

pub(crate) fn form_encoded(text: &str) -> String {
    let mut encoded = Vec::new();
    Escape::Percent.write(text, &mut encoded);
    String::from_utf8_lossy(&encoded).replace("%20", "+")
}

/// A time as a plan spells it.
pub(crate) fn time(seconds: f64) -> String {
    match (seconds * 1e3).round() as u64 {
        0 => "0s".to_owned(),
        ms if ms % 3_600_000 == 0 => format!("{}h", ms / 3_600_000),
        ms if ms % 60_000 == 0 => format!("{}m", ms / 60_000),
        ms if ms % 100 == 0 && ms >= 1_000 => format!("{}s", ms as f64 / 1e3),
        ms => format!("{ms}ms"),
    }
}

/// The scheme with the host, and the rest without any fragment.
pub(crate) fn split_url(url: &str) -> (String, String) {
    let url = url.split('#').next().unwrap_or_default();
    let host = url.find("://").filter(|at| !url[..*at].contains(['/', '?'])).map(|at| at + 3);
    let (origin, rest) =
        url.split_at(host.map_or(0, |host| url[host..].find(['/', '?']).map_or(url.len(), |end| host + end)));
    (origin.to_owned(), if rest.starts_with('/') { rest.to_owned() } else { format!("/{rest}") })
}

impl Step {
    pub fn plain(place: &str, key: &str, value: impl Into<Node>) -> Self {
        Self::Other(Map::at(place).with(key, value), Vec::new())
    }

    /// A block around `steps`, or only their comments if they do nothing.
    pub fn around(head: Map, steps: Vec<Self>) -> Vec<Self> {
        if does_anything(&steps) { vec![Self::Other(head, vec![("steps", steps)])] } else { steps }
    }
}

pub(crate) fn does_anything(steps: &[Step]) -> bool {
    steps.iter().any(|step| !matches!(step, Step::Comment(_)))
}

pub(crate) fn requests_in(steps: &mut [Step]) -> Vec<&mut Request> {
    fn of_step(step: &mut Step) -> Vec<&mut Request> {
        match step {
            Step::Request(request) => vec![request],
            Step::Other(_, inner) => inner.iter_mut().flat_map(|(_, steps)| requests_in(steps)).collect(),
            Step::Comment(_) => Vec::new(),
        }
    }
    steps.iter_mut().flat_map(of_step).collect()
}

impl From<Request> for Step {
    fn from(request: Request) -> Self {
        Self::Request(Box::new(request))
    }
}

impl Request {
    /// A request for a URL that holds no template.
    pub fn of_url(place: &str, method: &str, url: &str) -> Self {
        let (origin, path) = split_url(&literal(url));
        Self { place: place.to_owned(), method: method.to_owned(), origin, path, ..Self::default() }
    }

    /// Gives it a body that is not text.
    pub fn set_bytes(&mut self, body: &[u8]) {
        self.rest.set("base64", BASE64_STANDARD.encode(body));
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| &value[..])
    }

    /// Adds a header unless there is one of its name.
    pub fn default_header(&mut self, name: &str, value: &str) {
        if self.header(name).is_none() {
            self.headers.push((name.to_owned(), value.to_owned()));
        }
    }

    /// Adds a header, and joins it to any of its name. Those that frame the body are worked out anew.
    pub fn add_header(&mut self, name: &str, value: &str) {
        match self.headers.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            _ if ["content-length", "transfer-encoding"].contains(&&name.to_ascii_lowercase()[..]) => {}
            Some((_, known)) => {
                known.extend([if name.eq_ignore_ascii_case("cookie") { "; " } else { ", " }, value])
            }
            None => self.headers.push((name.to_owned(), value.to_owned())),
        }
    }
}

impl Scenario {
    fn requests(&mut self) -> Vec<&mut Request> {
        requests_in(&mut self.once).into_iter().chain(requests_in(&mut self.steps)).collect()
    }
}

impl Draft {
    pub fn of_steps(place: &str, once: Vec<Step>, steps: Vec<Step>) -> Self {
        let scenario =
            Scenario { name: "main".to_owned(), place: place.to_owned(), once, steps, ..Scenario::default() };
        Self { scenarios: vec![scenario], ..Self::default() }
    }

    fn requests(&mut self) -> Vec<&mut Request> {
        self.scenarios.iter_mut().flat_map(Scenario::requests).collect()
    }

    pub fn finish(mut self, name: &str, sources: Sources, mut remarks: Remarks) -> Translation {
        tidy::warn_of_double_assets(&self.requests(), sources.page, &mut remarks);
        if self.requests().is_empty() {
            remarks.fatal(name, "it has no HTTP request that can be sent", "add one, or enable one");
        }
        let (comments, mut writer) = (std::mem::take(&mut self.comments), yaml::Writer::default());
        let read = std::mem::take(&mut self.environment);
        let (mut plan, mut body) = (tidy::lay_out(self), yaml::Writer::default());
        environment::restore(&mut plan, &read);
        body.map(&plan, "", name);
        writer.comment(
            0,
            &format!(
                "Imported from {name}. The files that it names are found from the folder that it is saved in."
            ),
            name,
        );
        // What is not marked where it stood is marked at the top.
        let marked: HashSet<&str> = (body.text.lines().chain(comments.iter().map(String::as_str)))
            .filter_map(|line| Some(line.split_once("LEFT OUT, ")?.1.split_once(": ")?.0))
            .collect();
        let gaps = (remarks.0.iter())
            .filter(|remark| remark.weight != Weight::Unsupported || !marked.contains(&remark.place[..]))
            .map(ToString::to_string);
        comments.iter().cloned().chain(gaps).for_each(|line| writer.comment(0, &line, name));
        writer.text.push_str(&body.text);
        writer.places.append(&mut body.places);
        Translation { plan: writer.text, places: writer.places, remarks: remarks.0.into_iter().collect() }
    }
}
