//! Lists of URLs, one on a line, with siege's additions: variables, and a method and a body after the URL.

mod address;
#[cfg(test)]
mod tests;
mod variables;

use std::sync::LazyLock;

pub(crate) use address::{begins_with_host, origin_and_path};
use plimsoll_formats::plan::schema::Plan;
use plimsoll_formats::template::escape;
use plimsoll_model::Invalid;
use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::ChoiceOrder;
use regex::Regex;
pub(crate) use variables::Variables;

use crate::builder::{self, PlanBuilder, Request, Step};
use crate::regexes::pattern;
use crate::remarks::Remarks;
use crate::sources::Sources;
use crate::word;

const MAX_URLS: usize = 100_000;
/// A longer list is measured as a whole, since each name costs a histogram.
const MAX_NAMES: usize = 100;

static METHOD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[ \t]+)(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)(?:[ \t]+|$|\b)"));
/// What cannot be part of a URL that only has a space in it: a method, a version, a body or another URL.
static MORE_THAN_A_URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\S+\s+(?:(?i:get|head|post|put|patch|delete|options|trace|purge)(?:\s|$)|[{\[<])|\s(?:HTTP/\d|https?://)|\t",
    )
});

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<PlanBuilder, Invalid> {
    let variables = Variables {
        given: sources.variables,
        as_in_siege: false,
        ..Variables::of_siege(sources.environment)
    };
    let requests = Reader { variables, content_type: builder::FORM, sources, remarks }.list(name, text)?;
    let variables =
        sources.variables.iter().map(|(name, value)| (name.clone(), escape(value).into())).collect();
    let steps = one_of(name, ChoiceOrder::Sequential, requests);
    Ok(PlanBuilder::of_steps(name, Plan { variables, ..Plan::default() }, Vec::new(), steps))
}

/// Gives requests that are too many to measure separately one name for each method.
pub(crate) fn name_together(requests: &mut [Request], source: &str) {
    if requests.len() > MAX_NAMES {
        requests
            .iter_mut()
            .for_each(|request| request.keys.name = Some(format!("{} {source}", request.method)));
    }
}

/// One of the requests in each iteration.
pub(crate) fn one_of(place: &str, order: ChoiceOrder, mut requests: Vec<Request>) -> Vec<Step> {
    name_together(&mut requests, "from the list");
    let steps: Vec<Step> = requests.into_iter().map(Step::from).collect();
    if steps.len() < 2 { steps } else { vec![Step::one_of(place, Some(order), steps)] }
}

pub(crate) struct Reader<'a> {
    pub variables: Variables<'a>,
    /// The Content-Type of bodies, unless their lines say otherwise.
    pub content_type: &'a str,
    pub sources: Sources<'a>,
    pub remarks: &'a mut Remarks,
}

impl Reader<'_> {
    pub fn list(&mut self, name: &str, text: &str) -> Result<Vec<Request>, Invalid> {
        let mut all = Vec::new();
        let lines = (1..).zip(text.lines().map(str::trim));
        for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            let place = format!("{name}:{number}");
            let is_name = |name: &str| {
                !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            };
            match line.split_once('=').filter(|(name, _)| is_name(name.trim())) {
                Some((name, value)) => {
                    let value =
                        self.variables.fill(value.trim(), true).map_err(|invalid| invalid.at(&place))?;
                    self.variables.own.insert(name.trim().to_owned(), value);
                }
                None if all.len() == MAX_URLS => {
                    return Err(Invalid::new("the list is too long", "the limit is 100,000 URLs").at(place));
                }
                None => all.push(
                    self.request(&place, &unquoted(line), false).map_err(|invalid| invalid.at(&place))?,
                ),
            }
        }
        Ok(all)
    }

    /// The URL of a command line (`is_argument`) may be a bare host name.
    pub fn request(&mut self, place: &str, line: &str, is_argument: bool) -> Result<Request, Invalid> {
        let (url, method, body) = match METHOD.captures(line).and_then(|found| found.get(0).zip(found.get(1)))
        {
            Some((whole, method)) if whole.start() == 0 && !line[whole.end()..].starts_with(['-', '.']) => {
                (&line[whole.end()..], method.as_str(), "")
            }
            Some((whole, method)) if whole.start() > 0 => {
                (&line[..whole.start()], method.as_str(), &line[whole.end()..])
            }
            _ => (line, "GET", ""),
        };
        let without_comment = url.split(" #").flat_map(|part| part.split("\t#")).next();
        let url = self.variables.fill(without_comment.unwrap_or_default().trim(), false)?;
        let (origin, path) = origin_and_path(&self.complete(place, url, is_argument)?, self.sources);
        let mut request = Request {
            place: place.to_owned(),
            method: method.to_owned(),
            origin,
            path,
            ..Request::default()
        };
        if !["GET", "HEAD"].contains(&method) || !body.is_empty() {
            self.add_body(&mut request, body)?;
        }
        Ok(request)
    }

    /// Makes it a whole URL, or a path that begins with a slash.
    fn complete(&mut self, place: &str, url: String, is_argument: bool) -> Result<String, Invalid> {
        let value = word::resolved(&url, self.sources);
        if value.is_empty() || MORE_THAN_A_URL.is_match(&value) {
            let remedy =
                "write it as URL, or as URL METHOD BODY with the method in capitals; a space in a URL is %20";
            return Err(Invalid::new("this line is not one URL", remedy));
        }
        let is_lone_word = !value.contains(['/', '.', ':', '?']);
        let has_space = value.split('?').next().unwrap_or_default().contains(char::is_whitespace);
        let start = match () {
            () if value.starts_with('/') || !builder::split_url(&value).0.is_empty() => "",
            () if value.starts_with('$') && !self.variables.as_in_siege => {
                let remedy = "set it in a line NAME=VALUE above, or write ${NAME} for the environment's";
                return Err(Invalid::new(
                    "the line begins with a variable that the list does not set",
                    remedy,
                ));
            }
            () if is_argument
                || begins_with_host(&value)
                || (self.variables.as_in_siege && !is_lone_word) =>
            {
                "http://"
            }
            () if self.sources.has_base
                && !has_space
                && !value.split(['/', '?']).next().unwrap_or_default().contains(':') =>
            {
                "/"
            }
            () => {
                let or_base =
                    if self.variables.as_in_siege || self.sources.has_base { "" } else { " (with --base)" };
                let remedy =
                    format!("begin a URL with http://, a path with /{or_base}, and a comment with #");
                let what = if is_lone_word { "a lone word is no host, and " } else { "" };
                return Err(Invalid::new(format!("{what}this line is not a URL"), remedy));
            }
        };
        if start == "/" && is_lone_word {
            self.remarks.warn(
                place,
                "a lone word is sent as a path; if it is one, begin it with /, and if not, with #",
            );
        }
        if has_space {
            self.remarks.warn(place, "the spaces in this line are sent as part of its URL");
        }
        let url = format!("{start}{}", if start == "/" { url.trim_start_matches("./") } else { &url });
        // With a variable in it, the plan's reader checks it, and shows no value.
        if !url.starts_with('/') && !word::has_variables(&url) {
            url.parse::<Target>()?;
        }
        Ok(url)
    }

    fn add_body(&mut self, request: &mut Request, written: &str) -> Result<(), Invalid> {
        let typed = written.strip_prefix("-T ").and_then(|rest| rest.split_once(';'));
        let (content_type, body) =
            typed.map_or((self.content_type, written), |(kind, body)| (kind.trim(), body.trim_start()));
        let body = self.variables.fill(body, true)?;
        request.add_header("Content-Type", &escape(content_type));
        // No file has a > in its name, and no XML is without one.
        match body.strip_prefix('<').map(str::trim).filter(|path| !path.contains('>')) {
            Some(path) => {
                self.remarks.file(&request.place, &word::resolved(path, self.sources), self.sources);
                request.keys.file = Some(word::template(path).into());
            }
            None => request.keys.body = Some(word::unescaped_template(&body, self.sources).into()),
        }
        Ok(())
    }
}

/// A spreadsheet saves a line that contains a comma or a quote in quotes.
fn unquoted(line: &str) -> String {
    let inside = line.strip_prefix('"').and_then(|line| line.strip_suffix('"'));
    inside
        .filter(|inside| !inside.replace("\"\"", "").contains('"'))
        .map_or(line.to_owned(), |inside| inside.replace("\"\"", "\""))
}
