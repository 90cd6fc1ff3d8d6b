//! From a command's target, a URL or a file, to a plan.

use std::path::Path;
use std::time::Duration;

use clap::Args;
use plimsoll_files::Files;
use plimsoll_formats::plan::{self, Context, Overrides, PlanFile, TransportOptions};
use plimsoll_formats::template::{has_placeholders, placeholders};
use plimsoll_model::plan::{Load, Plan, Work};
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, secrets};

use super::browser::BrowserArgs;
use super::foreign::{ForeignArgs, Source, is_pasted};
use super::request::RequestArgs;
use super::transport::TransportArgs;
use crate::console;

/// With no load given at all: light enough for any server, and for a single request enough of them for a p99.
const CHECK_RATE: f64 = 50.0;
const CHECK_ITERATION_RATE: f64 = 5.0;
const CHECK_DURATION: Duration = Duration::from_secs(5);

/// What is sent, and how.
#[derive(Args)]
pub struct TrafficArgs {
    #[command(flatten)]
    request: RequestArgs,
    #[command(flatten)]
    browser: BrowserArgs,
    #[command(flatten)]
    transport: TransportArgs,
    #[command(flatten)]
    foreign: ForeignArgs,
}

/// A target that has been read.
#[derive(Debug)]
pub struct Test {
    /// Its load is a light check, unless the target gives one.
    pub plan: Plan,
    pub gives_load: bool,
    pub requirements: Vec<Requirement>,
}

/// Whether the target names a file, whether or not there is one.
pub fn is_file(target: &str) -> bool {
    !target.contains("://") && (is_named_like_a_plan(target) || Path::new(target).exists())
}

fn is_named_like_a_plan(name: &str) -> bool {
    let is_known = |ending: &std::ffi::OsStr| {
        ["yaml", "yml", "jmx", "har"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    };
    Path::new(name).extension().is_some_and(is_known)
}

impl TrafficArgs {
    /// For a command that makes many trials of the target.
    pub fn test(&self, files: &Files, target: &str) -> Result<Test, Invalid> {
        let test = self.read(files, target, false)?;
        if test.plan.crash().is_some() {
            let remedy = "use plimsoll run, or a plan without `crash` and `remember`";
            return Err(Invalid::new(
                "a crash test is one run, and cannot be repeated as the trials of a study",
                remedy,
            )
            .at(target));
        }
        Ok(test)
    }

    /// Only a script can be traced, so with `traced` even a plain URL becomes one.
    pub(super) fn read(&self, files: &Files, target: &str, traced: bool) -> Result<Test, Invalid> {
        let overrides = self.browser.overrides(self.request.headers()?)?;
        if target == "-" || is_pasted(target) || is_file(target) {
            self.of_plan(files, target, &overrides)
        } else {
            self.foreign.refuse_properties()?;
            self.of_url(files, target, &overrides, traced)
        }
    }

    fn of_url(&self, files: &Files, url: &str, overrides: &Overrides, traced: bool) -> Result<Test, Invalid> {
        let is_template = has_placeholders(url)
            || self.request.text_body().is_some_and(has_placeholders)
            || overrides.headers.iter().any(|header| has_placeholders(header.value()));
        // As in curl, giving a cookie turns cookies on.
        let gives_cookie =
            overrides.headers.iter().any(|header| header.is("cookie")) && !self.transport.is_pipelined();
        let keeps_cookies = overrides.cookies.unwrap_or(gives_cookie);
        if !url.contains("://")
            && !url.starts_with("${")
            && (overrides.base.is_none() || !url.starts_with('/'))
        {
            let cause = format!("{:?} is neither a URL nor a file", secrets::mask_url(url));
            return Err(Invalid::new(cause, "begin it with http:// or https://, or check the path"));
        }
        let (work, rate) = if let Some(lua) = self.request.lua(files, url)? {
            if traced || is_template || overrides.cookies == Some(true) || self.browser.needs_script() {
                let remedy = "leave out the templates, --debug and the options for virtual users";
                return Err(Invalid::new("a Lua script makes its own requests", remedy));
            }
            (Work::Lua(lua), CHECK_RATE)
        } else if traced || is_template || keeps_cookies || self.browser.needs_script() {
            let script = with_context(files, Path::new(""), overrides, |context| {
                plan::of_url(url, &self.request.method(), self.request.typed_body(files)?, context)
            })?;
            (Work::Script(script), if overrides.page { CHECK_ITERATION_RATE } else { CHECK_RATE })
        } else {
            (Work::Request(self.request.request(files, url.parse()?)?), CHECK_RATE)
        };
        Ok(Test {
            plan: self.complete(files, work, light_check(rate), TransportOptions::default())?,
            gives_load: false,
            requirements: Vec::new(),
        })
    }

    fn of_plan(&self, files: &Files, name: &str, overrides: &Overrides) -> Result<Test, Invalid> {
        self.request.refuse_for("a plan")?;
        if [".log", ".gz"].iter().any(|ending| name.contains(ending))
            && !is_named_like_a_plan(name)
            && !is_pasted(name)
        {
            return Err(Invalid::new(
                "this looks like a log",
                "add --replay, or make a plan of it with plimsoll traffic",
            )
            .at(name));
        }
        let source = Source::read(files, name)?;
        let read = |context: &Context| match source.kind {
            Some(kind) => self.foreign.read(kind, &source, context),
            None => self.foreign.refuse_properties().and_then(|()| plan::read(name, &source.bytes, context)),
        };
        let PlanFile { mut script, load, requirements, transport_options, notes } =
            with_context(files, source.folder(), overrides, read)?;
        notes.iter().for_each(|note| console::note(note));
        script.crash.iter_mut().for_each(|crash| crash.folder = source.folder().to_owned());
        note_unused_variables(&source.name, &source.bytes, overrides);
        let gives_load = load.is_some() || script.scenarios.iter().any(|scenario| scenario.load.is_some());
        let load = load.unwrap_or(light_check(CHECK_ITERATION_RATE));
        Ok(Test {
            plan: self.complete(files, Work::Script(script), load, transport_options)?,
            gives_load,
            requirements,
        })
    }

    /// Each of `requests` is when it is due, its method, and its path.
    pub(super) fn of_replay<'a>(
        &self,
        files: &Files,
        name: &str,
        load: Load,
        requests: impl Iterator<Item = (Duration, &'a str, &'a str)>,
    ) -> Result<Test, Invalid> {
        self.request.refuse_for("a log")?;
        let overrides = self.browser.overrides(self.request.headers()?)?;
        if overrides.page || overrides.follow {
            let cause = "a log already holds each asset, and where each redirect led";
            return Err(Invalid::new(cause, "leave out --page and --follow"));
        }
        let base = overrides
            .base
            .as_ref()
            .ok_or_else(|| Invalid::new("a log does not say where to send the load", "give --base URL"))?;
        let script = with_context(files, Path::new(""), &overrides, |context| {
            plan::of_replay(name, base, requests, context)
        })?;
        Ok(Test {
            plan: self.complete(files, Work::Script(script), load, TransportOptions::default())?,
            gives_load: true,
            requirements: Vec::new(),
        })
    }

    fn complete(
        &self,
        files: &Files,
        work: Work,
        load: Load,
        transport_options: TransportOptions,
    ) -> Result<Plan, Invalid> {
        let plan = Plan { work, load, transport: self.transport.transport(files, transport_options)? };
        self.transport.note_unused_options(&plan);
        Ok(plan)
    }
}

/// Not an error, because in a comparison another plan may use them.
fn note_unused_variables(name: &str, plan: &[u8], overrides: &Overrides) {
    let plan = plimsoll_formats::decode(name, plan).unwrap_or_default();
    let texts = || overrides.headers.iter().map(|header| header.value()).chain([&plan[..]]);
    for (variable, _) in &overrides.variables {
        let mut words = texts().flat_map(placeholders).flat_map(|text| text.split(['(', ')', ',', '{', '}']));
        if !words.any(|word| word.trim() == variable) {
            console::note(&format!("--var {variable} has no effect: {name} has no ${{{variable}}}"));
        }
    }
}

fn light_check(rate: f64) -> Load {
    Load::rate(rate, Load::DEFAULT_MAX_CONNECTIONS, CHECK_DURATION)
}

/// Gives `read` the environment, and files relative to `folder`.
pub fn with_context<T>(
    files: &Files,
    folder: &Path,
    overrides: &Overrides,
    read: impl FnOnce(&Context) -> T,
) -> T {
    let files = |path: &str, limit| files.read_relative(folder, path, limit);
    read(&Context { environment: &secrets::from_environment, files: &files, overrides })
}
