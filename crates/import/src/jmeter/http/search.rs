//! What extractors and assertions have in common: where they search, and for what.

use plimsoll_formats::plan::schema::Extract;
use plimsoll_model::plan::script::WhichResponses::{Final, Redirects};

use crate::jmeter::dialects;
use crate::jmeter::eval::{Evaluator, Text};
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Http, Samples, Search, Subject};

/// Selectors that need more than a streaming HTML parser knows.
const UNSUPPORTED_CSS: [&str; 9] =
    [":eq(", ":contains(", ":has(", ":matches(", ":lt(", ":gt(", ":last-", " + ", " ~ "];

/// A search with only the keys that say where it looks.
pub(super) fn source(
    eval: &mut Evaluator,
    subject: &Subject,
    samples: Samples,
    http: &Http,
) -> Result<Extract, Reason> {
    let (has_redirects, has_assets) = (http.records_redirects(), http.embedded == Some(true));
    let mut search = Extract::default();
    match subject {
        Subject::Body | Subject::UnescapedBody if http.md5_body == Some(true) => {
            return Err(
                "the body cannot be read where HTTPSampler.md5 replaces it with its digest".to_owned()
            );
        }
        Subject::Body | Subject::UnescapedBody => {}
        Subject::Headers => search.head = true,
        Subject::Status => search.status = true,
        Subject::Message => search.reason = true,
        Subject::Url => search.url = true,
        Subject::Request | Subject::RequestHeaders => {
            if samples == Samples::Sub || (samples == Samples::All && (has_redirects || has_assets)) {
                return Err("only the main sample's request can be read".to_owned());
            }
            eval.log
                .warn("it reads the request that plimsoll sends, whose text differs slightly from JMeter's");
            let request = *subject == Subject::Request;
            return Ok(Extract { request, request_headers: !request, ..search });
        }
        Subject::Variable(name) => {
            return Ok(Extract { in_: Some(eval.variable(name.trim())?.template()), ..search });
        }
    }
    if samples != Samples::Main && has_assets {
        eval.log
            .warn("of its sub-samples, the page and its redirects are read, but not the embedded resources");
    }
    // With embedded resources, the page itself is the first sub-sample.
    search.responses = match (samples, has_redirects, has_assets) {
        (Samples::Main, ..) | (Samples::All, false, _) | (Samples::Sub, false, true) => None,
        (Samples::Sub, false, false) => Some(Vec::new()),
        (Samples::Sub, true, false) => Some(vec![Redirects]),
        (_, true, _) => Some(vec![Final, Redirects]),
    };
    Ok(search)
}

/// A regular expression for a pattern, which is a Java one or literal text.
pub(super) fn pattern(eval: &mut Evaluator, source: &str, is_regex: bool) -> Result<Text, Reason> {
    let text = eval.text(source)?;
    Ok(if is_regex { text.map_literals(dialects::regex) } else { text.regex_escaped() })
}

/// Adds the keys that say what to look for.
pub(super) fn with_target(
    eval: &mut Evaluator,
    mut search: Extract,
    target: &Search,
) -> Result<Extract, Reason> {
    let css = |selector, attribute: String| (Some(selector), Some(attribute).filter(|name| !name.is_empty()));
    match target {
        Search::Regex { pattern: source, .. } => search.regex = Some(pattern(eval, source, true)?.template()),
        Search::Boundary(left, right) => {
            let middle = Text::literal(if right.is_empty() { "(?s:(.*))" } else { "(?s:(.*?))" });
            let regex = pattern(eval, left, false)?.concat(middle).concat(pattern(eval, right, false)?);
            search.regex = Some(regex.template());
        }
        Search::Css { selector, .. } if UNSUPPORTED_CSS.iter().any(|part| selector.contains(part)) => {
            return Err(format!("the selector {selector} cannot be matched by a streaming HTML parser"));
        }
        Search::Css { selector, attribute } => {
            (search.css, search.attribute) =
                css(eval.text(selector.trim())?.template(), eval.constant(attribute.trim())?);
        }
        Search::Json(path) if path.contains("()") || path.contains("=~") => {
            return Err(format!("the path {path} has more than RFC 9535 allows"));
        }
        Search::Json(path) => {
            search.json = Some(eval.text(path.trim())?.map_literals(dialects::json_path).template())
        }
        Search::Xpath(path) => {
            let (selector, attribute) = dialects::css_of_xpath(&eval.text(path)?.template())
                .ok_or_else(|| format!("the XPath {path} does more than descend by names and attributes"))?;
            (search.css, search.attribute) = css(selector, attribute);
        }
    }
    Ok(search)
}
