//! Lists of URLs, one on a line, with siege's additions: variables, and a method and a body after the URL.

use std::collections::HashMap;
use std::sync::LazyLock;

use plimsoll_model::Invalid;
use plimsoll_model::plan::Target;
use regex::{Captures, Regex};

use crate::draft::{self, Draft, Map, Request, Step};
use crate::{Remarks, Sources};

const MOST_URLS: usize = 100_000;
/// A longer list is measured as a whole, since each name costs a histogram.
const MOST_NAMES: usize = 100;
const LONGEST_VALUE: usize = 10_000_000;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\\\$|\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)"));
static METHOD: LazyLock<Regex> =
    LazyLock::new(|| crate::pattern(r"(?:^|[ \t]+)(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)(?:[ \t]+|$|\b)"));

/// Those of a list or a siegerc, which may also use the environment's.
pub(crate) struct Variables<'a> {
    pub own: HashMap<String, String>,
    pub environment: &'a dyn Fn(&str) -> Option<String>,
}

impl Variables<'_> {
    /// In a body, a `$` is left as it is unless it names a variable: a bare one of the list's own, or any in brackets.
    pub fn fill(&self, text: &str, is_body: bool) -> Result<String, Invalid> {
        let (mut unknown, mut length) = (None, text.len());
        let filled = VARIABLE.replace_all(text, |found: &Captures| {
            let Some(name) = found.iter().skip(1).flatten().next().map(|name| name.as_str()) else {
                return "$".to_owned();
            };
            let is_bare = found.get(3).is_some();
            let value = self
                .own
                .get(name)
                .cloned()
                .or_else(|| (self.environment)(name).filter(|_| !(is_bare && is_body)));
            if value.is_none() && !is_body && !is_bare {
                unknown.get_or_insert(name.to_owned());
            }
            length += value.as_ref().map_or(0, String::len);
            value.filter(|_| length <= LONGEST_VALUE).unwrap_or_else(|| found[0].to_owned())
        });
        match unknown {
            Some(name) => Err(Invalid::new(
                format!("the variable {name} has no value"),
                format!("add a line {name}=VALUE above"),
            )),
            None if length > LONGEST_VALUE => {
                Err(Invalid::new("the line is too long once it is filled in", "the limit is 10 MB"))
            }
            None => Ok(filled.into_owned()),
        }
    }
}

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Draft, Invalid> {
    let requests = requests(name, text, draft::FORM, sources, remarks)?;
    Ok(Draft::of_steps(name, Vec::new(), one_of(name, "sequential", requests)))
}

/// One of the requests in each iteration.
pub(crate) fn one_of(place: &str, order: &str, mut requests: Vec<Request>) -> Vec<Step> {
    if requests.len() > MOST_NAMES {
        requests
            .iter_mut()
            .for_each(|request| request.name = Some(format!("{} from the list", request.method)));
    }
    let steps: Vec<Step> = requests.into_iter().map(Step::from).collect();
    if steps.len() < 2 {
        steps
    } else {
        vec![Step::Other(Map::at(place).with("order", order), vec![("one_of", steps)])]
    }
}

/// Bodies are of `content_type`, unless their lines say otherwise.
pub(crate) fn requests(
    name: &str,
    text: &str,
    content_type: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Vec<Request>, Invalid> {
    let (mut variables, mut all) =
        (Variables { own: HashMap::new(), environment: sources.environment }, Vec::new());
    for (number, line) in
        (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
    {
        let place = format!("{name}:{number}");
        match line
            .split_once('=')
            .filter(|(name, _)| name.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        {
            Some((name, value)) => {
                let value = variables.fill(value.trim(), true).map_err(|invalid| invalid.at(&place))?;
                variables.own.insert(name.trim().to_owned(), value);
            }
            None if all.len() == MOST_URLS => {
                return Err(Invalid::new("the list is too long", "the limit is 100,000 URLs").at(place));
            }
            None => all.push(
                request(&place, line, &variables, content_type, sources, remarks)
                    .map_err(|invalid| invalid.at(&place))?,
            ),
        }
    }
    Ok(all)
}

pub(crate) fn request(
    place: &str,
    line: &str,
    variables: &Variables,
    content_type: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Request, Invalid> {
    let (url, method, body) = match METHOD.captures(line).and_then(|found| found.get(0).zip(found.get(1))) {
        Some((whole, method)) if whole.start() == 0 => (&line[whole.end()..], method.as_str(), ""),
        Some((whole, method)) => (&line[..whole.start()], method.as_str(), &line[whole.end()..]),
        None => (line, "GET", ""),
    };
    let without_comment = url.split(" #").flat_map(|part| part.split("\t#")).next();
    let mut url = variables.fill(without_comment.unwrap_or_default().trim(), false)?;
    if !url.starts_with('/') {
        url.insert_str(0, if draft::split_url(&url).0.is_empty() { "http://" } else { "" });
        url.parse::<Target>()?;
    }
    let mut request = Request::of_url(place, method, &url);
    if ["GET", "HEAD"].contains(&method) && body.is_empty() {
        return Ok(request);
    }
    let typed = body.strip_prefix("-T ").and_then(|rest| rest.split_once(';'));
    let (content_type, body) =
        typed.map_or((content_type, body), |(kind, body)| (kind.trim(), body.trim_start()));
    let body = variables.fill(body, true)?;
    request.add_header("Content-Type", &draft::literal(content_type));
    // No file has a > in its name, and no XML is without one.
    match body.strip_prefix('<').map(str::trim).filter(|path| !path.contains('>')) {
        Some(path) => {
            remarks.file(place, path, sources);
            request.rest.set("file", draft::literal(path));
        }
        None => request.rest.set("body", draft::literal(&body)),
    }
    Ok(request)
}
