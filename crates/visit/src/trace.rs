//! Each exchange in words, for a person who is getting a plan to work.

use std::sync::LazyLock;

use plimsoll_model::{secrets, show};
use regex::Regex;

use crate::content::Body;
use crate::{Reply, Request};

const MOST_SHOWN: usize = 600;

/// The value of a field that is named like a password: in a form or a query, in JSON, and in a multipart body.
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:pass|pwd|secret|api[_-]?key)[\w\[\]%-]*";
    Regex::new(&format!(r#"(?i)({name}=)[^&\s]*|({name}"\s*:\s*")(?:[^"\\]|\\.)*|({name}"\r\n\r\n)[^\r]*"#))
        .expect("the pattern is fixed")
});

fn masked(text: &str) -> String {
    PASSWORD.replace_all(text, format!("${{1}}${{2}}${{3}}{}", secrets::MASK)).into_owned()
}

fn excerpt(text: &str) -> String {
    let shown: String = text.chars().take(MOST_SHOWN).collect();
    let more = if shown.len() < text.len() {
        format!(" … ({} in all)", show::bytes(text.len() as f64))
    } else {
        String::new()
    };
    shown + &more
}

pub(crate) fn request(request: &Request) -> Vec<String> {
    let path = masked(request.target.path_and_query());
    let mut lines = vec![format!("  > {} {}{path}", request.method, request.target.origin())];
    lines.extend(request.headers.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| {
        let shown = if name.eq_ignore_ascii_case("cookie") {
            (*value).to_owned()
        } else {
            secrets::mask_header(name, value)
        };
        format!("  > {name}: {shown}")
    }));
    lines
        .extend(request.body.map(|body| format!("  > {}", excerpt(&masked(&String::from_utf8_lossy(body))))));
    lines
}

/// An asset gets one line, for its request too: a page may have hundreds.
pub(crate) fn reply(request: &Request, reply: Reply) -> Vec<String> {
    if request.is_asset {
        return vec![format!("  asset {} {}", reply.status, request.target)];
    }
    let mut lines = vec![format!("  < {}", reply.status)];
    let lossy = String::from_utf8_lossy;
    lines.extend(reply.headers().map(|(name, value)| format!("  < {}: {}", lossy(name), lossy(value))));
    match Body::of(reply).text() {
        Ok("") => {}
        Ok(text) => lines.push(format!("  < {}", excerpt(text))),
        Err(problem) => lines.push(format!("  < ({})", problem.words)),
    }
    lines
}

pub(crate) fn value(name: &str, value: &str) -> String {
    let hidden = masked(&format!("{name}=x")).ends_with(secrets::MASK);
    format!("  {name} = {}", if hidden { secrets::MASK.to_owned() } else { excerpt(value) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden_wherever_they_are_sent() {
        assert_eq!(masked("user=ann&Password=a%26b&x=1"), "user=ann&Password=***&x=1");
        assert_eq!(masked(r#"{"pwd": "a\"b","x":1}"#), r#"{"pwd": "***","x":1}"#);
        assert_eq!(masked("name=\"pass\"\r\n\r\nab\r\n--"), "name=\"pass\"\r\n\r\n***\r\n--");
        assert_eq!(value("accounts.password", "ab"), "  accounts.password = ***");
    }
}
