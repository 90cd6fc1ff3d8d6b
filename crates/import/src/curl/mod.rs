//! Pasted curl commands. Each URL is a step.

mod data;
mod form;
mod glob;
mod headers;
mod options;
mod transfer;

use std::collections::HashSet;

use indexmap::IndexSet;
use options::Options;
use plimsoll_formats::plan::LARGEST_BODY;
use plimsoll_model::{Invalid, secrets, units};

use crate::draft::{self, Draft, Map, Request, Step};
use crate::shell::{self, Command, Input};
use crate::{Remarks, Sources, word};

/// Commands that change no request.
const NO_EFFECT: [&str; 6] = ["echo", "printf", "set", "true", "pause", "clear"];

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Draft, Invalid> {
    let (mut steps, mut session) = (Vec::new(), Session::default());
    for command in shell::split(name, text, sources, remarks)? {
        let place = format!("{name}:{}", command.line);
        let mut reading = Reading { place: &place, command: &command, sources, remarks };
        steps.extend(steps_of(&mut reading, &mut session).map_err(|invalid| invalid.at(&place))?);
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
    Ok(Draft { settings: session.settings(), ..Draft::of_steps(name, Vec::new(), steps) })
}

fn steps_of(reading: &mut Reading, session: &mut Session) -> Result<Vec<Step>, Invalid> {
    let Reading { place, command, .. } = *reading;
    let is_curl = |word: &str| {
        ["curl", "curl.exe"].contains(&&word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase()[..])
    };
    let words = &command.words
        [command.words.iter().take_while(|word| ["sudo", "time", "exec"].contains(&&word[..])).count()..];
    match words {
        [program, arguments @ ..] if is_curl(program) => {
            let mut steps = Vec::new();
            for options in Options::parse(arguments)? {
                let requests = transfer::requests(&options, reading)?;
                let jars = session.add(&options, &requests, reading.sources);
                for option in options.unsupported.iter().map(String::as_str).chain(jars) {
                    let ours = options::counterpart(option)
                        .map_or(String::new(), |ours| format!(" (plimsoll has its own {ours})"));
                    let cause = format!("curl's option {option} cannot be put in a plan{ours}");
                    steps.push(Step::Comment(reading.remarks.unsupported(place, cause)));
                }
                steps.extend(requests.into_iter().map(Step::from));
            }
            Ok(steps)
        }
        [program, time]
            if program == "sleep"
                && let Ok(time) = units::duration(time) =>
        {
            Ok(vec![Step::plain(place, "think", draft::time(time.as_secs_f64()))])
        }
        // What only reads a response, as jq does, sends nothing.
        _ if command.is_piped && !words.iter().any(|word| is_curl(word)) => Ok(Vec::new()),
        [program, ..] if NO_EFFECT.contains(&&program[..]) => Ok(Vec::new()),
        _ => Ok(vec![Step::Comment(
            reading.remarks.unsupported(place, "a command other than curl cannot be run"),
        )]),
    }
}

/// What a plan can set only for all of its steps.
#[derive(Default)]
struct Session {
    keeps_cookies: bool,
    /// The files that `-c` has named so far.
    cookie_jars: HashSet<String>,
    insecure: bool,
    http2: bool,
}

impl Session {
    /// Returns the option that cannot be honoured, if the cookies are in a file that no command writes.
    fn add(&mut self, options: &Options, requests: &[Request], sources: Sources) -> Option<&'static str> {
        self.insecure |= options.has("insecure");
        // Without TLS, --http2 only offers an upgrade, which few servers take.
        let is_secure = |url: &str| word::resolved(url, sources).to_ascii_lowercase().starts_with("https:");
        self.http2 |= options.has("http2-prior-knowledge")
            || (options.has("http2") && !requests.is_empty() && options.all("url").all(is_secure));
        self.cookie_jars.extend(options.all("cookie-jar").map(str::to_owned));
        let mut files = options.all("cookie").filter(|value| !headers::is_cookies(value)).peekable();
        self.keeps_cookies |= files.peek().is_some() || options.has("cookie-jar");
        files.any(|file| !file.is_empty() && !self.cookie_jars.contains(file)).then_some("--cookie FILE")
    }

    fn settings(&self) -> Map {
        Map::default()
            .with("cookies", self.keeps_cookies)
            .with_any("insecure", self.insecure.then_some(true))
            .with_any("http2", self.http2.then_some(true))
    }
}

/// The command being read, and the files that it can name.
struct Reading<'a> {
    place: &'a str,
    command: &'a Command,
    sources: Sources<'a>,
    remarks: &'a mut Remarks,
}

impl Reading<'_> {
    fn warn(&mut self, cause: impl Into<String>) {
        self.remarks.warn(self.place, cause);
    }

    /// The file that a name stands for. `-` is standard input, which has none if it is a here-document.
    fn path(&self, name: &str) -> Result<Option<String>, Invalid> {
        match (name, &self.command.input) {
            ("-" | "/dev/stdin", Some(Input::File(path))) => Ok(Some(path.clone())),
            ("-" | "/dev/stdin", Some(Input::Text(_))) => Ok(None),
            ("-" | "/dev/stdin", None) => {
                Err(Invalid::new("the body would be read from a pipe", "put it in a file, and name that"))
            }
            _ => Ok(Some(name.to_owned())),
        }
    }

    /// A file that the plan will name. It need not be there until the plan runs.
    fn file(&mut self, path: &str) -> Option<Vec<u8>> {
        self.remarks.file(self.place, &word::resolved(path, self.sources), self.sources)
    }

    /// A file whose contents go into the plan, as a word.
    fn contents(&self, name: &str) -> Result<String, Invalid> {
        match (self.path(name)?, &self.command.input) {
            (None, Some(Input::Text(text))) => Ok(text.clone()),
            (path, _) => {
                let path = word::resolved(&path.unwrap_or_default(), self.sources);
                Ok(word::of_bytes(&(self.sources.files)(&path, LARGEST_BODY)?))
            }
        }
    }
}
