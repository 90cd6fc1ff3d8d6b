//! From a command's target, a URL or a file, to a plan.

use std::path::Path;
use std::time::Duration;

use clap::Args;
use plimsoll_formats::plan::{self, Context, Overrides, PlanFile, Wishes};
use plimsoll_model::plan::{Load, Plan, Work};
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, secrets};

use super::foreign::{ForeignArgs, Source, is_pasted};
use super::visits::VisitArgs;
use super::{RequestArgs, TransportArgs, files};

/// With no load given at all: light enough for any server, and for a single request enough of them for a p99.
const CHECK_RATE: f64 = 50.0;
const CHECK_RATE_OF_VISITS: f64 = 5.0;
const CHECK_DURATION: Duration = Duration::from_secs(5);

/// What is sent, and how.
#[derive(Args)]
pub struct TrafficArgs {
    #[command(flatten)]
    request: RequestArgs,
    #[command(flatten)]
    visits: VisitArgs,
    #[command(flatten)]
    transport: TransportArgs,
    #[command(flatten)]
    foreign: ForeignArgs,
}

/// A target, read.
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
    pub fn test(&self, target: &str) -> Result<Test, Invalid> {
        let test = self.test_or_trace(target, false)?;
        if test.plan.crash().is_some() {
            let remedy = "use plimsoll run, or a plan without `crash` and `remember`";
            return Err(
                Invalid::new("a crash test is one run, and cannot be made in trials", remedy).at(target)
            );
        }
        Ok(test)
    }

    /// Only a script can be traced, so with `traced` even a plain URL becomes one.
    pub(super) fn test_or_trace(&self, target: &str, traced: bool) -> Result<Test, Invalid> {
        let overrides = self.visits.overrides(self.request.headers()?)?;
        if target == "-" || is_pasted(target) || is_file(target) {
            self.of_plan(target, &overrides)
        } else {
            self.foreign.refuse_properties()?;
            self.of_url(target, &overrides, traced)
        }
    }

    fn of_url(&self, url: &str, overrides: &Overrides, traced: bool) -> Result<Test, Invalid> {
        let has_slots = plan::has_slots(url)
            || self.request.text_body().is_some_and(plan::has_slots)
            || overrides.headers.iter().any(|header| plan::has_slots(header.value()));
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
        let (work, rate) = if let Some(lua) = self.request.lua(url)? {
            if traced || has_slots || overrides.cookies == Some(true) || self.visits.need_a_script() {
                let remedy = "drop the templates, --debug and the options for visitors";
                return Err(Invalid::new("a Lua script makes its own requests", remedy));
            }
            (Work::Lua(lua), CHECK_RATE)
        } else if traced || has_slots || keeps_cookies || self.visits.need_a_script() {
            let script = with_context(Path::new(""), overrides, |context| {
                plan::of_url(url, &self.request.method(), self.request.typed_body()?, context)
            })?;
            (Work::Script(script), if overrides.page { CHECK_RATE_OF_VISITS } else { CHECK_RATE })
        } else {
            (Work::Request(self.request.request(url.parse()?)?), CHECK_RATE)
        };
        Ok(Test {
            plan: self.complete(work, light(rate), Wishes::default())?,
            gives_load: false,
            requirements: Vec::new(),
        })
    }

    fn of_plan(&self, name: &str, overrides: &Overrides) -> Result<Test, Invalid> {
        self.request.refuse_beside("a plan")?;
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
        let source = Source::read(name)?;
        let read = |context: &Context| match source.kind {
            Some(kind) => self.foreign.read(kind, &source, context),
            None => self.foreign.refuse_properties().and_then(|()| plan::read(name, &source.bytes, context)),
        };
        let PlanFile { mut script, load, requirements, wishes, notes } =
            with_context(source.folder(), overrides, read)?;
        notes.iter().for_each(|note| crate::console::note(note));
        script.crash.iter_mut().for_each(|crash| crash.folder = source.folder().to_owned());
        note_unused_variables(&source.name, &source.bytes, overrides);
        let gives_load = load.is_some() || script.scenarios.iter().any(|scenario| scenario.load.is_some());
        let load = load.unwrap_or(light(CHECK_RATE_OF_VISITS));
        Ok(Test { plan: self.complete(Work::Script(script), load, wishes)?, gives_load, requirements })
    }

    /// Each of `requests` is when it is due, its method, and its path.
    pub(super) fn of_replay<'a>(
        &self,
        name: &str,
        load: Load,
        requests: impl Iterator<Item = (Duration, &'a str, &'a str)>,
    ) -> Result<Test, Invalid> {
        self.request.refuse_beside("a log")?;
        let overrides = self.visits.overrides(self.request.headers()?)?;
        if overrides.page || overrides.follow {
            let cause = "a log already holds each asset, and where each redirect led";
            return Err(Invalid::new(cause, "drop --page and --follow"));
        }
        let base = overrides
            .base
            .as_ref()
            .ok_or_else(|| Invalid::new("a log does not say where to send the load", "give --base URL"))?;
        let script = with_context(Path::new(""), &overrides, |context| {
            plan::of_replay(name, base, requests, context)
        })?;
        Ok(Test {
            plan: self.complete(Work::Script(script), load, Wishes::default())?,
            gives_load: true,
            requirements: Vec::new(),
        })
    }

    fn complete(&self, work: Work, load: Load, wishes: Wishes) -> Result<Plan, Invalid> {
        let plan = Plan { work, load, transport: self.transport.transport(wishes)? };
        self.transport.note_what_has_no_bearing(&plan);
        Ok(plan)
    }
}

/// Not an error, because in a comparison another plan may use them.
fn note_unused_variables(name: &str, plan: &[u8], overrides: &Overrides) {
    let plan = plimsoll_formats::decode(name, plan).unwrap_or_default();
    let texts = || overrides.headers.iter().map(|header| header.value()).chain([&plan[..]]);
    for (variable, _) in &overrides.variables {
        let slots =
            texts().flat_map(|text| text.split("${").skip(1)).filter_map(|rest| rest.split('}').next());
        if !slots.flat_map(|slot| slot.split(['(', ')', ','])).any(|word| word.trim() == variable) {
            crate::console::note(&format!("--var {variable} has no effect: {name} has no ${{{variable}}}"));
        }
    }
}

fn light(rate: f64) -> Load {
    Load::rate(rate, Load::DEFAULT_MOST_CONNECTIONS, CHECK_DURATION)
}

/// Gives `read` the environment, and files found from `folder`.
pub fn with_context<T>(folder: &Path, overrides: &Overrides, read: impl FnOnce(&Context) -> T) -> T {
    let files = |path: &str, limit| files::read_beside(folder, path, limit);
    read(&Context { environment: &secrets::from_environment, files: &files, overrides })
}
