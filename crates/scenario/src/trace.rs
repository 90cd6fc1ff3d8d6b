//! Describes each request and response, for someone who is debugging a plan.
//!
//! A response is described before anything is extracted from it. So a line only registers its secrets with [`secrets`]
//! when it is made, and is masked when it is [taken](Trace::take).

use std::borrow::Cow;
use std::sync::LazyLock;

use plimsoll_client::{Body, Request, Response};
use plimsoll_model::secrets::{self, MASK};
use plimsoll_model::show;
use regex::Regex;

/// Of a body or a value, in characters.
const MAX_SHOWN: usize = 600;
/// This much is masked before the text is shortened, so that no part of a secret is left.
const MAX_READ: usize = 16_384;
/// Separates the start of a long text from the note on its size.
const CUT: &str = "\0…";
/// A value of this length, with no space in it, may be a token whatever it looks like.
const MIN_TOKEN_LENGTH: usize = 8;

/// A value in a form, in JSON, in XML or in a multipart body; or a body that is one word.
static BODY_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"=([^&\s"'<>;]+)|[:\[,]\s*"([^"\s]+)"\s*[,\]}]|>([^<\s]+)<|\r\n\r\n(\S+)\r\n--|^([^\s=<{\[]+)\s*$"#,
    )
    .expect("the pattern is fixed")
});

/// The lines that have not been taken yet. `None` when tracing is off.
pub(crate) struct Trace(Option<Vec<String>>);

impl Trace {
    pub fn new(is_on: bool) -> Self {
        Self(is_on.then(Vec::new))
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// `lines` is called only when tracing is on.
    pub fn add<L: IntoIterator<Item = String>>(&mut self, lines: impl FnOnce() -> L) {
        if let Some(pending) = &mut self.0 {
            pending.extend(lines());
        }
    }

    pub fn take(&mut self) -> Vec<String> {
        self.0.iter_mut().flat_map(std::mem::take).map(|line| mask_line(&line)).collect()
    }
}

fn excerpt(text: &str) -> String {
    match text.chars().nth(MAX_SHOWN) {
        Some(_) => {
            format!(
                "{}{CUT} ({} in all)",
                &text[..text.floor_char_boundary(MAX_READ)],
                show::bytes(text.len() as f64)
            )
        }
        None => text.to_owned(),
    }
}

fn mask_line(line: &str) -> String {
    let (text, size) = line.rsplit_once(CUT).map_or((line, None), |(text, size)| (text, Some(size)));
    let is_traffic = text.starts_with("  >") || text.starts_with("  <") || text.starts_with("  asset ");
    let masked = match is_traffic {
        true => format!(
            "{}{}",
            &text[..4],
            without_tokens(&secrets::mask_fields(&secrets::mask_traffic(&text[4..])))
        ),
        false => secrets::mask(text).into_owned(),
    };
    match size {
        Some(size) => format!("{} …{size}", masked.chars().take(MAX_SHOWN).collect::<String>()),
        None => masked,
    }
}

/// A plan that is being debugged may well fail to extract its token, which then has no known origin.
fn without_tokens(text: &str) -> Cow<'_, str> {
    static LONG_VALUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"("\s*:\s*")([\w.=+-]*[[:alnum:]]{16}[\w.=+/-]*)""#).expect("the pattern is fixed")
    });
    LONG_VALUE.replace_all(text, format!("${{1}}{MASK}\""))
}

pub(crate) fn request(request: &Request) -> Vec<String> {
    let url = request.target.origin() + request.target.path_and_query();
    let mut lines = vec![format!("  > {} {}", request.method, secrets::mask_url(&url))];
    for (name, value) in request.headers.iter().filter(|(_, value)| !value.is_empty()) {
        let value = &*String::from_utf8_lossy(value);
        secrets::register_header(name, value);
        let shown = if name.eq_ignore_ascii_case("cookie") {
            value.split(';').map(cookie).collect::<Vec<_>>().join(";")
        } else {
            secrets::mask_header(name, value)
        };
        lines.push(format!("  > {name}: {shown}"));
    }
    if let Some(body) = request.body {
        let text = excerpt(&String::from_utf8_lossy(body));
        let values =
            BODY_VALUE.captures_iter(&text).filter_map(|found| found.iter().skip(1).flatten().next());
        let random = values.map(|value| value.as_str()).filter(|value| secrets::looks_random(value));
        // One that `uuid()` made may be shown. One from a response or a data file is known already.
        let is_uuid = |value: &&str| uuid::Uuid::try_parse(value).is_ok() && value.contains('-');
        random.filter(|value| !is_uuid(value)).for_each(|value| secrets::register_possible(value, MASK));
        lines.push(format!("  > {text}"));
    }
    lines
}

/// An asset gets one line, for its request too: a page may have hundreds.
pub(crate) fn response(request: &Request, response: Response) -> Vec<String> {
    if request.is_asset {
        let url = secrets::mask_server_url(request.target.url().as_str());
        return vec![format!("  asset {} {url}", response.status)];
    }
    let mut lines = vec![format!("  < {}", response.status)];
    let lossy = String::from_utf8_lossy;
    for (name, value) in response.headers().map(|(name, value)| (lossy(name), lossy(value))) {
        let shown = match name.to_ascii_lowercase().as_str() {
            "set-cookie" => {
                let (pair, attributes) = value.split_at(value.find(';').unwrap_or(value.len()));
                cookie(pair) + attributes
            }
            "location" => secrets::mask_server_url(&value),
            _ => value.into_owned(),
        };
        lines.push(format!("  < {name}: {shown}"));
    }
    match Body::new(response).text() {
        Ok("") => {}
        Ok(text) => lines.push(format!("  < {}", excerpt(text))),
        Err(problem) => lines.push(format!("  < ({})", problem.message)),
    }
    lines
}

/// `name=value`. A value of a few characters is a setting, and helps to follow a session.
fn cookie(pair: &str) -> String {
    let (name, value) = pair.split_at(pair.find('=').map_or(0, |at| at + 1));
    secrets::register_possible(value.trim_matches('"'), MASK);
    if value.len() < secrets::MIN_LENGTH {
        pair.to_owned()
    } else {
        format!("{name}{}", secrets::mask_header("cookie", value))
    }
}

/// A value from a response or a data file. One that may be a secret is shown as its template from now on.
pub(crate) fn value(name: &str, value: &str) -> String {
    let is_word = !value.contains(char::is_whitespace) && !secrets::is_address(value);
    if is_named_as_secret(name, value)
        || (is_word && (value.len() >= MIN_TOKEN_LENGTH || secrets::looks_random(value)))
    {
        register_secret(name, value);
        // A list reads as its values with commas between them.
        value
            .split(',')
            .filter(|item| secrets::looks_random(item))
            .for_each(|item| register_secret(name, item));
        return format!("  {name} = {MASK} ({})", show::counted(value.chars().count() as u64, "character"));
    }
    if secrets::is_address(value) {
        register_tokens_in(value);
    }
    assigned_value(name, value)
}

/// A link may hold a token, as one that resets a password does. It is masked just as a redirect would be.
fn register_tokens_in(link: &str) {
    let shown = secrets::mask_server_url(link);
    let is_token = |part: &&str| part.len() >= MIN_TOKEN_LENGTH && secrets::looks_random(part);
    let tokens = link.split(['/', '?', '&', '=', ';', '#']).filter(is_token);
    tokens.filter(|token| !shown.contains(token)).for_each(|token| secrets::register_possible(token, MASK));
}

/// A value that the plan set.
pub(crate) fn assigned_value(name: &str, value: &str) -> String {
    if is_named_as_secret(name, value) {
        register_secret(name, value);
        return format!("  {name} = {MASK}");
    }
    format!("  {name} = {}", excerpt(&secrets::mask_fields(&secrets::mask_traffic(value))))
}

fn register_secret(name: &str, value: &str) {
    let shown = if secrets::is_password_name(name) { MASK.to_owned() } else { format!("${{{name}}}") };
    // Base64 may begin like a path.
    if secrets::is_address(value) && secrets::is_secret_name(name) {
        secrets::register(value, &shown);
    }
    secrets::register_possible(value, &shown);
}

fn is_named_as_secret(name: &str, value: &str) -> bool {
    secrets::is_password_name(name) || (secrets::is_secret_name(name) && value.len() >= secrets::MIN_LENGTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_extracted_later_is_masked_in_the_response_even_where_that_is_cut() {
        let response =
            format!("  < {}", excerpt(&format!("{}Kq83hZw10pLm{}", " ".repeat(590), " ".repeat(50))));
        assert_eq!(value("id", "Kq83hZw10pLm"), "  id = *** (12 characters)");
        assert!(mask_line(&response).ends_with(" ${id}  … (652 B in all)"), "{}", mask_line(&response));
    }

    #[test]
    fn a_link_loses_its_tokens() {
        assert_eq!(
            value("link", "/reset/Vb27kQx81mZp?s=Hn40wLc93&page=2"),
            "  link = /reset/***?s=***&page=2"
        );
        assert_eq!(mask_line("  > GET /reset/Vb27kQx81mZp"), "  > GET /reset/***");
    }

    #[test]
    fn ordinary_values_are_shown() {
        for ordinary in ["42", "ann", "/item/1234567", "Blue table lamp"] {
            assert_eq!(value("found", ordinary), format!("  found = {ordinary}"));
        }
        assert_eq!(assigned_value("accounts.password", "ab"), "  accounts.password = ***");
    }
}
