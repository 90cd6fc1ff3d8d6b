//! Secrets that are known by their name or their place: a header, a URL's login, a field called `password`.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::appearance::{has_random_part, looks_random, pattern};
use crate::registry::{MASK, mask_traffic};

/// Headers whose values are kept. Any other may hold a credential under a name that no list could foresee.
const HARMLESS_HEADERS: &[&str] = &[
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "expect",
    "host",
    "if-modified-since",
    "if-none-match",
    "origin",
    "pragma",
    "range",
    "transfer-encoding",
    "user-agent",
];

/// A query parameter whose name holds one of these has its value masked.
const SECRET_WORDS: &[&str] = &[
    "auth",
    "bearer",
    "code",
    "credential",
    "csrf",
    "hmac",
    "jwt",
    "key",
    "pass",
    "pwd",
    "secret",
    "sess",
    "sid",
    "sig",
    "ticket",
    "token",
];

const SESSION_IN_PATH: &str = ";jsessionid=";

/// Whether a variable, a parameter, a column or a field of this name holds a secret. One that only describes a
/// secret does not: `key_size`, `auth_method` and `token_cache` are what experiments vary.
pub fn is_secret_name(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "token|credential|authorization|signature|sess(?:ion)?_?id|[cx]srf|(?:api|access|private|auth|license)key\
             |_(?:auth|bearer|cookies?|jwt|key|salt|otp|cvv|pat)_",
        )
    });
    static DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "_(?:size|length|len|bits|bytes|count|tokens|limit|type|mode|method|scheme|format|algo|algorithm|cost|rounds\
             |cache|store|driver|backend|ttl|timeout|lifetime|file|path|enabled|name)_$|^_(?:sort|cache|primary)_key_$",
        )
    });
    let words = words_of(name);
    (is_password_name(name) || SECRET.is_match(&words)) && !DESCRIPTION.is_match(&words)
}

/// The names whose values are secret however short they are.
pub fn is_password_name(name: &str) -> bool {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern("passw(?:or)?d|passphrase|passcode|pwd|secret|_(?:pg|db|user|admin|root)?(?:pass|pw)_")
    });
    PASSWORD.is_match(&words_of(name))
}

/// `X-ApiKey2` as `_x_api_key_`.
fn words_of(name: &str) -> String {
    let (mut words, mut follows_lower) = (String::from("_"), false);
    for c in name.chars().chain(['_']) {
        let begins_word = !c.is_ascii_alphabetic() || (follows_lower && c.is_ascii_uppercase());
        if begins_word && !words.ends_with('_') {
            words.push('_');
        }
        words.extend(Some(c.to_ascii_lowercase()).filter(char::is_ascii_alphabetic));
        follows_lower = c.is_ascii_lowercase();
    }
    words
}

/// What is shown for a secret value: its template if it is wholly from the environment, and otherwise the mask.
fn replacement(value: &str) -> String {
    static TEMPLATE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:Bearer |Basic |Token )?(?:\$\{(?:env\.\w+|raw\(env\.\w+\))\}:?)+$"));
    let shown = mask_traffic(value);
    if TEMPLATE.is_match(&shown) { shown.into_owned() } else { MASK.to_owned() }
}

/// The header's value, which is masked unless the header is known to be harmless.
pub fn mask_header(name: &str, value: &str) -> String {
    if is_harmless_header(name) { value.to_owned() } else { replacement(value) }
}

pub fn is_harmless_header(name: &str) -> bool {
    HARMLESS_HEADERS.iter().any(|harmless| name.eq_ignore_ascii_case(harmless))
}

/// Masks the user, the password and secret-looking query values, and drops the fragment. It works on text, so
/// that it also serves for relative URLs and for ones that could not be parsed.
pub fn mask_url(url: &str) -> String {
    let url = match login_in(url) {
        Some(login) => [&url[..login.start], &replacement(&url[login.clone()]), &url[login.end..]].concat(),
        None => url.to_owned(),
    };
    let url = url.split('#').next().unwrap_or_default();
    let (address, query) = url.split_once('?').map_or((url, None), |(address, query)| (address, Some(query)));
    let mut masked = address.to_owned();
    // Java's servers put the session in the path when they cannot set a cookie.
    if let Some(at) = masked.to_ascii_lowercase().find(SESSION_IN_PATH) {
        masked.replace_range(at + SESSION_IN_PATH.len().., MASK);
    }
    if let Some(query) = query {
        masked.push('?');
        masked.push_str(&query.split('&').map(mask_parameter).collect::<Vec<_>>().join("&"));
    }
    masked
}

/// Where a URL has its `user:password`.
pub(crate) fn login_in(url: &str) -> Option<Range<usize>> {
    let ends = ['/', '?', '#'];
    let start = url.find("://").filter(|at| !url[..*at].contains(ends)).map_or(0, |at| at + 3);
    let rest = &url[start..];
    let authority = rest.split(ends).next().unwrap_or_default();
    // What follows the colon is no port, so it is a password with a character in it that should have been escaped.
    let is_truncated = |(_, port): (&str, &str)| !port.contains([']', '$']) && port.parse::<u16>().is_err();
    let is_truncated = !authority.contains('@') && authority.rsplit_once(':').is_some_and(is_truncated);
    Some(start..start + if is_truncated { rest } else { authority }.rfind('@')?)
}

/// A URL that a server gave, as in a redirect. It may hold a session, or anything that was sent, under any name.
pub fn mask_server_url(url: &str) -> String {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[/=?&][^/=?&]+"));
    static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.[a-z][a-z\d]{1,4}$"));
    let url = mask_url(&mask_traffic(url));
    let host = url.find("//").filter(|at| !url[..*at].contains(['/', '?'])).map(|at| at + 2);
    let (origin, rest) =
        url.split_at(host.map_or(0, |at| url[at..].find(['/', '?']).map_or(url.len(), |end| at + end)));
    let rest = VALUE.replace_all(rest, |found: &regex::Captures| {
        let (separator, value) = found[0].split_at(1);
        let is_kept = value.contains("${") || (separator == "/" && FILE.is_match(value));
        let plain = percent_decode_str(value).decode_utf8_lossy();
        // A path has long words of its own, such as an article's title.
        let is_random = if separator == "=" { looks_random(&plain) } else { has_random_part(&plain) };
        format!("{separator}{}", if is_kept || !is_random { value } else { MASK })
    });
    format!("{origin}{rest}")
}

/// The start of a line in no known format: all that follows a `?`, a URL's scheme or a word such as
/// "token" is masked, since nothing says where a secret in it would end.
pub fn mask_line(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let markers = SECRET_WORDS.iter().chain(&["?", "://", "cookie", "bearer"]);
    match markers.filter_map(|marker| Some(lower.find(marker)? + marker.len())).min() {
        Some(end) => format!("{}{MASK}", &line[..end]),
        None => line.to_owned(),
    }
}

/// Masks the logins of URLs, and the values that have a secret's name in a form, a connection string, a command
/// line, JSON, XML or HTML. A template that stands for a value is left.
pub fn mask_fields(text: &str) -> String {
    static TEMPLATE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:Bearer |Basic |Token )?\$\{[\w.()-]+\}$"));
    let mut values: Vec<_> =
        secret_fields(text).filter(|value| !TEMPLATE.is_match(&text[value.clone()])).collect();
    values.sort_by_key(|value| value.start);
    let (mut masked, mut copied) = (String::new(), 0);
    for value in values {
        if value.start >= copied {
            masked.extend([&text[copied..value.start], MASK]);
        }
        copied = copied.max(value.end);
    }
    masked + &text[copied..]
}

/// Where the values are that [`mask_fields`] masks.
pub(crate) fn secret_fields(text: &str) -> impl Iterator<Item = Range<usize>> {
    // Every pattern needs one of these, and a run of a plain URL saves 2 MB by never compiling them.
    text.contains(['=', '<', '"', '\'', '@', ' ']).then(|| search_fields(text)).into_iter().flatten()
}

fn search_fields(text: &str) -> impl Iterator<Item = Range<usize>> {
    /// Each matches a name and what leads to its value, and then the value alone. They are separate so that a value
    /// with an ordinary name is searched too.
    static FIELDS: LazyLock<[(Regex, Regex); 7]> = LazyLock::new(|| {
        let quoted = r#""((?:[^"\\]|\\.)*)|'([^']*)"#;
        [
            (r"([\w.%\[\]-]+) ?= ?", format!(r#"{quoted}|([^&;\s"'<>]+)"#)),
            (r#"["']([\w.-]+)["']\s*:\s*"#, format!(r"{quoted}|(\d+)")),
            (r"(?:^|\s)--([\w-]+) ", format!(r"{quoted}|([^\s-]\S*)")),
            // The cookies of a header are fields of their own.
            (r"(?m)^\s*([\w-]+): ", r"([^\r\n=]+=*)(?:[\r\n]|$)".to_owned()),
            (r"<([\w:.-]+)(?:\s[^<>]*)?>", r"([^<]+)</".to_owned()),
            (r#"name=["']([^"'<>]+)["'][^<>]*?\s(?:value|content)="#, quoted.to_owned()),
            (r#"name="([^"]+)"\r\n\r\n"#, r"([^\r]+)".to_owned()),
        ]
        .map(|(name, value)| (pattern(name), pattern(&format!("^(?:{value})"))))
    });
    /// In a URL, and in the connection strings of Go's MySQL driver.
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"://([^\s/"'<>]+)@|://([^\s/:"'<>]*:\d*[^\s\d/"'<>$][^\s"'<>]*)@|\w:([^\s"']+)@(?:tcp|unix)\("#,
        )
    });
    let value = |found: regex::Captures| found.iter().skip(1).flatten().next().map(|value| value.range());
    let named = FIELDS.iter().flat_map(move |(name, rest)| {
        name.captures_iter(text).filter(|found| is_secret_name(&found[1])).filter_map(move |found| {
            let start = found.get_match().end();
            value(rest.captures(&text[start..])?).map(|value| start + value.start..start + value.end)
        })
    });
    named.chain(LOGIN.captures_iter(text).filter_map(value)).filter(|value| !value.is_empty())
}

fn mask_parameter(pair: &str) -> String {
    // A value may be a URL with a query of its own, as the page to return to after a login is.
    let holds_secret = |value: &str| {
        let value = percent_decode_str(value).decode_utf8_lossy();
        let pairs = value.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
        pairs.filter_map(|pair| pair.split_once('=')).any(|(name, _)| is_secret_parameter(name))
    };
    match pair.split_once('=') {
        Some((name, value)) if is_secret_parameter(name) || holds_secret(value) => {
            format!("{name}={}", replacement(value))
        }
        _ => pair.to_owned(),
    }
}

/// Names in a query are often run together, as in `apikey`, so any part of one counts, unless it is part of an
/// ordinary word. A search's `keyword` tells steps and variants apart, and a plan from a log must send it.
fn is_secret_parameter(name: &str) -> bool {
    static ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "author(?:[^i]|id|$)|keyword|keyboard|sort[_-]?key|passenger|compass|design|assign|side\
             |(?:zip|post|postal|area|bar|country|currency|lang|language|locale|product|geo|uni)[_-]?code",
        )
    });
    let lower = name.to_lowercase();
    let has_secret_word = |name: &str| SECRET_WORDS.iter().any(|word| name.contains(word));
    ["pw", "otp"].contains(&&lower[..])
        || (has_secret_word(&lower) && has_secret_word(&ORDINARY.replace_all(&lower, "_")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_credentials_only() {
        assert_eq!(
            mask_url("http://ann:p@ss@a.test/x@y?q=1&API_Key=k#t"),
            "http://***@a.test/x@y?q=1&API_Key=***"
        );
        assert_eq!(mask_url("/login?token=t&page=2"), "/login?token=***&page=2");
        assert_eq!(mask_url("ann:pw@a.test"), "***@a.test");
    }

    #[test]
    fn a_query_keeps_ordinary_words_that_hold_a_secrets_name() {
        let url =
            "/?keyword=a&author=a&authorId=1&zip_code=1&countryCode=de&design=a&side=a&next=%2Fa%3Fb%3D1";
        assert_eq!(mask_url(url), url);
        for name in ["authorization", "author_token", "apikey", "code", "access_code", "sid", "otp", "hmac"] {
            assert_eq!(mask_url(&format!("/?{name}=a")), format!("/?{name}=***"));
        }
        assert_eq!(mask_url("/login?next=%2Fa%3Fb%3D1%26token%3Dt&n=1"), "/login?next=***&n=1");
    }

    #[test]
    fn a_password_that_was_not_escaped_is_masked_and_a_template_is_not() {
        assert_eq!(mask_url("pg://ann:a/b#c@db/x"), "pg://***@db/x");
        for url in
            ["http://a.test:80/@ann", "http://[::1]/@ann", "http://${env.U}:${env.P}@a.test/?key=${env.K}"]
        {
            assert_eq!(mask_url(url), url);
        }
    }

    #[test]
    fn a_servers_url_loses_what_looks_like_a_token() {
        assert_eq!(
            mask_server_url(
                "https://shop01.test/how-to-sign-in-here/9f8Ab2c1/app.3f9a1c2e.js?next=%2Fcart&s=Zx81kkQ"
            ),
            "https://shop01.test/how-to-sign-in-here/***/app.3f9a1c2e.js?next=%2Fcart&s=***"
        );
    }

    #[test]
    fn names_of_secrets_differ_from_names_of_settings() {
        let secret = "secret_key_base db_passwd pgpassword api_token_prod X-ApiKey accessToken user[pass] PHPSESSID key";
        assert_eq!(secret.split(' ').find(|name| !is_secret_name(name)), None);
        let settings =
            "key_size opcode keepalive bypass passenger auth_method max_tokens session author token_type";
        assert_eq!(settings.split(' ').find(|name| is_secret_name(name)), None);
    }

    #[test]
    fn a_secret_field_is_masked_in_every_syntax() {
        for text in [
            "user=ann&Password=#&x=1",
            "host=db password='#' port=1",
            "Server=db;Pwd=#;Uid=ann",
            "pg://#@db/x?sslpassword=#",
            "ann:#@tcp(db:3306)/x",
            "serve --api-key # --opts=-Ddb.password=# -v",
            r##"{"a": {"pwd": "#","x":1}, "next": "/?token=#"}"##,
            "<user>ann</user><ns:Password type='a'>#</ns:Password>",
            r##"<input name="csrf_token" type="hidden" value="#">"##,
            "name=\"pass\"\r\n\r\n#\r\n--",
            "Authorization: #\nAccept: */*",
        ] {
            assert_eq!(mask_fields(&text.replace('#', "a%26b")), text.replace('#', MASK));
        }
        assert_eq!(mask_fields("token=${env.A}&n=1"), "token=${env.A}&n=1");
    }

    #[test]
    fn unknown_headers_are_masked() {
        assert_eq!(mask_header("Accept", "text/html"), "text/html");
        assert_eq!(mask_header("X-Tenant", "abc"), MASK);
    }
}
