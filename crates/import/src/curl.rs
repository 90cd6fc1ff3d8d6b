//! Pasted curl commands. Each is a step.

use std::sync::LazyLock;

use indexmap::IndexSet;
use plimsoll_model::{Invalid, secrets};
use regex::Regex;

use crate::draft::{self, Draft, Map, Request, Step};
use crate::shell::{self, VARIABLE};
use crate::{Remarks, Sources};

const SHORT: &str = "A user-agent b cookie c cookie-jar d data D dump-header e referer E cert f fail F form g globoff \
    G get H header i include I head k insecure L location m max-time N no-buffer o output O remote-name r range \
    s silent S show-error T upload-file u user v verbose w write-out x proxy X request # progress-bar 0 http1.0";
/// Options that say only what curl does with the reply, or that are our way too.
const WITHOUT_BEARING: &str = "silent show-error verbose include fail fail-with-body globoff progress-bar no-progress-meter \
    no-buffer remote-name http1.1 basic output dump-header write-out connect-timeout max-redirs";
const WITH_A_VALUE: &str = "user-agent cookie cookie-jar data data-raw data-binary data-ascii data-urlencode json dump-header \
    referer cert key cacert form form-string header max-time connect-timeout max-redirs output range upload-file user \
    write-out proxy request url url-query oauth2-bearer resolve connect-to retry interface limit-rate unix-socket";

/// `-H 'Name:'` takes a header away, which needs saying only of those that would be there.
const ADDED_HEADERS: [&str; 4] = ["accept", "accept-encoding", "content-type", "user-agent"];

/// What curl takes for a set or a range of URLs. The address of an IPv6 host is neither.
static GLOB: LazyLock<Regex> = LazyLock::new(|| crate::pattern(r"\{[^{}]*,[^{}]*\}|\[\w+-\w+(:\d+)?\]"));

fn is_among(list: &str, option: &str) -> bool {
    list.split_whitespace().any(|known| known == option)
}

/// The word as a template, in which the shell's variables are the environment's.
fn template(word: &str, raw: bool) -> String {
    let part = |(index, part): (usize, &str)| match (index % 2, raw) {
        (0, _) => draft::literal(part),
        (_, true) => format!("${{raw(env.{part})}}"),
        (_, false) => format!("${{env.{part}}}"),
    };
    word.split(VARIABLE).enumerate().map(part).collect()
}

/// Each option by its long name, with its value. A word that is no option is a `url`.
fn options(words: &[String]) -> Result<Vec<(String, String)>, Invalid> {
    let (mut words, mut all) = (words.iter(), Vec::new());
    let short: Vec<&str> = SHORT.split_whitespace().collect();
    while let Some(word) = words.next() {
        let mut given = Vec::new();
        if let Some(long) = word.strip_prefix("--") {
            given.push(long.split_once('=').unwrap_or((long, "")));
        } else if let Some(letters) = word.strip_prefix('-') {
            for (at, letter) in letters.char_indices() {
                let (own, rest) = letters[at..].split_at(letter.len_utf8());
                let long = short.chunks(2).find(|pair| pair[0] == own).map_or(own, |pair| pair[1]);
                given.push((long, if is_among(WITH_A_VALUE, long) { rest } else { "" }));
                if is_among(WITH_A_VALUE, long) {
                    break;
                }
            }
        } else if word.starts_with('>') || word.starts_with("2>") {
            words.by_ref().take(usize::from(word.ends_with('>'))).for_each(drop);
        } else {
            all.push(("url".to_owned(), word.clone()));
        }
        for (name, attached) in given {
            let lacking = || Invalid::new(format!("--{name} has no value"), "paste the whole command");
            let value = if attached.is_empty() && is_among(WITH_A_VALUE, name) {
                words.next().ok_or_else(lacking)?
            } else {
                attached
            };
            all.push((name.to_owned(), value.to_owned()));
        }
    }
    Ok(all)
}

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Draft, Invalid> {
    let (mut steps, mut settings) = (Vec::new(), Map::default().with("cookies", false));
    for command in shell::split(name, text)? {
        let place = format!("{name}:{}", command.line);
        let words = command.words.strip_prefix(&["$".to_owned()]).unwrap_or(&command.words);
        match words {
            [program, rest @ ..] if program == "curl" || program == "curl.exe" => {
                let mut reading =
                    Reading { place: &place, sources, remarks, settings: &mut settings, steps: &mut steps };
                options(rest)
                    .and_then(|options| reading.command(&options))
                    .map_err(|invalid| invalid.at(&place))?;
            }
            _ => steps
                .push(Step::Comment(remarks.unsupported(&place, "a command other than curl cannot be run"))),
        }
    }
    let origins: IndexSet<String> =
        draft::requests_in(&mut steps).iter().map(|request| secrets::mask_url(&request.origin)).collect();
    if origins.len() > 1 && !sources.has_base {
        let origins = Vec::from_iter(origins).join(", ");
        remarks.warn(
            name,
            format!("each of these will be sent load: {origins}; take out those that are not yours"),
        );
    }
    Ok(Draft { settings, ..Draft::of_steps(name, Vec::new(), steps) })
}

struct Reading<'a> {
    place: &'a str,
    sources: Sources<'a>,
    remarks: &'a mut Remarks,
    settings: &'a mut Map,
    steps: &'a mut Vec<Step>,
}

impl Reading<'_> {
    fn command(&mut self, options: &[(String, String)]) -> Result<(), Invalid> {
        let has = |wanted: &str| options.iter().any(|(name, _)| name == wanted);
        let mut request = Request { place: self.place.to_owned(), ..Request::default() };
        let (mut urls, mut data, mut query, mut parts, mut file) =
            (Vec::new(), Vec::new(), Vec::new(), Map::default(), None);
        for (name, value) in options {
            let plain = template(value, false);
            match &name[..] {
                "url" => urls.push(value),
                "request" => request.method.clone_from(value),
                "header" => match plain.split_once(':').or_else(|| Some((plain.strip_suffix(';')?, ""))) {
                    Some((name, ""))
                        if plain.ends_with(':') && !ADDED_HEADERS.contains(&&name.to_lowercase()[..]) => {}
                    Some((name, value)) => request.add_header(name.trim(), value.trim()),
                    None => {
                        return Err(Invalid::new(
                            "a header has no colon",
                            "write it like 'Accept: text/html'",
                        ));
                    }
                },
                "user-agent" => request.add_header("User-Agent", &plain),
                "referer" => request.add_header("Referer", &plain),
                "range" => request.add_header("Range", &format!("bytes={plain}")),
                "cookie" if value.contains('=') => request.add_header("Cookie", &plain),
                "user" => request.rest.set(
                    "auth",
                    Map::default().with("basic", if plain.contains(':') { plain } else { plain + ":" }),
                ),
                "oauth2-bearer" => request.rest.set("auth", Map::default().with("bearer", plain)),
                "max-time" => request.timeout = Some(format!("{plain}s")),
                "data" | "data-ascii" | "data-binary" | "json" | "upload-file"
                    if ["@-", "-"].contains(&&value[..]) =>
                {
                    return Err(Invalid::new(
                        "the body would be read from a pipe",
                        "put it in a file, and name that",
                    ));
                }
                "data-urlencode" | "url-query"
                    if value.split('=').next().is_some_and(|name| name.contains('@')) =>
                {
                    return Err(Invalid::new(
                        "a field cannot be read from a file",
                        "put the text in its place",
                    ));
                }
                "cookie-jar" => self.settings.set("cookies", true),
                "data" | "data-ascii" | "data-binary" | "json"
                    if let Some(path) = value.strip_prefix('@') =>
                {
                    let text = self
                        .remarks
                        .file(self.place, path, self.sources)
                        .and_then(|bytes| String::from_utf8(bytes).ok());
                    // Only these two leave a file's line ends in.
                    match text.filter(|text| {
                        !["data-binary", "json"].contains(&&name[..]) && text.contains(['\r', '\n'])
                    }) {
                        Some(text) => data.push(draft::literal(&text.replace(['\r', '\n'], ""))),
                        None => file = Some(path),
                    }
                }
                "data" | "data-ascii" | "data-binary" | "data-raw" | "json" => {
                    data.push(template(value, true))
                }
                "data-urlencode" => data.push(encoded(value)),
                "url-query" => query.push(encoded(value)),
                "upload-file" => file = Some(value),
                "form" | "form-string" => self.part(&plain, name == "form", &mut parts)?,
                "insecure" => self.settings.set("insecure", true),
                "http2" | "http2-prior-knowledge" => self.settings.set("http2", true),
                "location" | "location-trusted" | "compressed" | "get" | "head" => {}
                known if is_among(WITHOUT_BEARING, known) => {}
                other => {
                    let cause = format!(
                        "curl's option {}{other} cannot be put in a plan",
                        if other.len() > 1 { "--" } else { "-" }
                    );
                    self.steps.push(Step::Comment(self.remarks.unsupported(self.place, cause)));
                }
            }
        }
        if has("get") {
            query.append(&mut data);
        }
        let implied = match (file, data.is_empty(), parts.entries.is_empty()) {
            (None, true, true) => {
                if has("head") {
                    "HEAD"
                } else {
                    "GET"
                }
            }
            (None, true, false) => {
                request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
                request.rest.set("multipart", parts);
                "POST"
            }
            (Some(path), true, true) if has("upload-file") => {
                self.remarks.file(self.place, path, self.sources);
                request.default_header("Content-Type", "");
                request.rest.set("file", draft::literal(path));
                "PUT"
            }
            (None, false, true) | (Some(_), true, true) => {
                request.default_header(
                    "Content-Type",
                    if has("json") { "application/json" } else { draft::FORM },
                );
                request.rest.set(
                    if file.is_some() { "file" } else { "body" },
                    file.map_or_else(|| data.join("&"), draft::literal),
                );
                "POST"
            }
            _ => return Err(Invalid::new("the body is given in more than one way", "keep one")),
        };
        if request.method.is_empty() {
            implied.clone_into(&mut request.method);
        }
        has("json").then(|| request.default_header("Accept", "application/json"));
        (!has("compressed")).then(|| request.default_header("Accept-Encoding", ""));
        request.rest =
            request.rest.with_any("follow", (!has("location") && !has("location-trusted")).then_some(false));
        if urls.is_empty() {
            return Err(Invalid::new("the command has no URL", "paste the whole command"));
        }
        for url in urls {
            if ["data:", "blob:", "ws://", "wss://", "chrome-extension:"]
                .iter()
                .any(|other| url.starts_with(other))
            {
                self.remarks.warn(self.place, "a URL that is not HTTP's is left out");
                continue;
            }
            if GLOB.is_match(url) && !has("globoff") {
                let remedy = "write each URL out, or add -g to send it as it stands";
                return Err(Invalid::new("curl would make several URLs of this one", remedy));
            }
            let scheme = if url.contains("://") || url.starts_with(VARIABLE) { "" } else { "http://" };
            let url = template(&format!("{scheme}{url}"), true);
            let (origin, mut path) =
                if url.starts_with("${") { (String::new(), url) } else { draft::split_url(&url) };
            if let Some(file) = file.filter(|_| has("upload-file") && path.ends_with('/')) {
                path.push_str(&draft::literal(file.rsplit('/').next().unwrap_or_default()));
            }
            query.iter().for_each(|more| path.extend([if path.contains('?') { "&" } else { "?" }, more]));
            self.steps.push(Request { origin, path, ..request.clone() }.into());
        }
        Ok(())
    }

    fn part(&mut self, written: &str, may_be_a_file: bool, parts: &mut Map) -> Result<(), Invalid> {
        let (name, value) = written
            .split_once('=')
            .ok_or_else(|| Invalid::new("a form's field has no =", "write it like name=value"))?;
        let unquoted = |text: &'_ str| {
            text.strip_prefix('"')
                .and_then(|text| text.strip_suffix('"'))
                .map_or(text.to_owned(), |text| text.replace("\\\"", "\""))
        };
        match value.strip_prefix('@').filter(|_| may_be_a_file) {
            Some(described) => {
                let mut details = described.split(';');
                let path = unquoted(details.next().unwrap_or_default());
                self.remarks.file(self.place, &path, self.sources);
                let details = details.filter_map(|detail| detail.split_once('='));
                parts.add(
                    name,
                    details.fold(Map::default().with("file", path), |file, (key, value)| {
                        file.with(key.trim(), unquoted(value))
                    }),
                );
            }
            None if may_be_a_file && value.starts_with('<') => {
                return Err(Invalid::new(
                    "a field cannot be read from a file",
                    "put the text in its place, or send the file with @",
                ));
            }
            None => parts.add(name, if may_be_a_file { unquoted(value) } else { value.to_owned() }),
        }
        Ok(())
    }
}

/// `name=text`, `=text` or `text`, of which only the text is encoded.
fn encoded(written: &str) -> String {
    let (name, text) = written.split_once('=').unwrap_or(("", written));
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => draft::form_encoded(part),
        _ => format!("${{env.{part}}}"),
    };
    let text: String = text.split(VARIABLE).enumerate().map(part).collect();
    if name.is_empty() { text } else { format!("{}={text}", draft::literal(name)) }
}
