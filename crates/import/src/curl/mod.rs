//! Pasted curl commands. Each URL is a step.

mod context;
mod data;
mod form;
mod glob;
mod headers;
mod options;
mod transfer;

use std::collections::HashSet;

use context::Context;
use indexmap::IndexSet;
use options::Options;
use plimsoll_formats::plan::schema::Plan;
use plimsoll_model::{Invalid, secrets, units};

use crate::builder::{self, PlanBuilder, Request, Step};
use crate::remarks::Remarks;
use crate::sources::Sources;
use crate::{shell, word};

/// Commands that change no request.
const NO_EFFECT: [&str; 6] = ["echo", "printf", "set", "true", "pause", "clear"];

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<PlanBuilder, Invalid> {
    let (mut steps, mut session) = (Vec::new(), Session::default());
    for command in shell::split(name, text, sources, remarks)? {
        let place = format!("{name}:{}", command.line);
        let mut context = Context { place: &place, command: &command, sources, remarks };
        steps.extend(steps_of(&mut context, &mut session).map_err(|invalid| invalid.at(&place))?);
    }
    let origins: IndexSet<String> =
        builder::requests_in(&mut steps).iter().map(|request| secrets::mask_url(&request.origin)).collect();
    if origins.len() > 1 && !sources.has_base {
        let origins = Vec::from_iter(origins).join(", ");
        remarks.warn(
            name,
            format!("each of these will be sent load: {origins}; take out those that are not yours"),
        );
    }
    Ok(PlanBuilder::of_steps(name, session.plan(), Vec::new(), steps))
}

fn steps_of(context: &mut Context, session: &mut Session) -> Result<Vec<Step>, Invalid> {
    let Context { place, command, .. } = *context;
    let is_curl = |word: &str| {
        ["curl", "curl.exe"].contains(&&word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase()[..])
    };
    let words = &command.words
        [command.words.iter().take_while(|word| ["sudo", "time", "exec"].contains(&&word[..])).count()..];
    match words {
        [program, arguments @ ..] if is_curl(program) => {
            let mut steps = Vec::new();
            for options in Options::parse(arguments)? {
                let requests = transfer::requests(&options, context)?;
                let jars = session.add(&options, &requests, context.sources);
                for option in options.unsupported.iter().map(String::as_str).chain(jars) {
                    let ours = options::counterpart(option)
                        .map_or(String::new(), |ours| format!(" (plimsoll has its own {ours})"));
                    let cause = format!("curl's option {option} cannot be put in a plan{ours}");
                    steps.push(Step::Comment(context.remarks.unsupported(place, cause)));
                }
                steps.extend(requests.into_iter().map(Step::from));
            }
            Ok(steps)
        }
        [program, time]
            if program == "sleep"
                && let Ok(time) = units::duration(time) =>
        {
            Ok(vec![Step::think(place, builder::time(time.as_secs_f64()))])
        }
        // A command that only reads the response, such as jq, sends nothing.
        _ if command.is_piped && !words.iter().any(|word| is_curl(word)) => Ok(Vec::new()),
        [program, ..] if NO_EFFECT.contains(&&program[..]) => Ok(Vec::new()),
        _ => Ok(vec![Step::Comment(
            context.remarks.unsupported(place, "a command other than curl cannot be run"),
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
    /// Returns the option that is not supported, if the cookies are in a file that no command writes.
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

    fn plan(&self) -> Plan {
        Plan {
            cookies: Some(self.keeps_cookies),
            insecure: self.insecure,
            http2: self.http2,
            ..Plan::default()
        }
    }
}
