//! What siege would send, as a plan.

mod config;

use std::num::NonZeroU32;

pub use config::{Config, Reps, parse_time};
use plimsoll_formats::plan::schema::{Auth, Browser, Load, Plan};
use plimsoll_formats::template::escape;
use plimsoll_model::plan::script::{Caching, ChoiceOrder, CssAssets, OnError, UserState};
use plimsoll_model::{Invalid, secrets, units};

use crate::builder::{self, PlanBuilder, Request, Step, Translation};
use crate::remarks::Remarks;
use crate::sources::Sources;
use crate::url_list::{self, Reader, Variables};

/// Where the URLs come from.
#[derive(Debug, Clone, Copy)]
pub enum Urls<'a> {
    Typed(&'a str),
    List { name: &'a str, bytes: &'a [u8] },
}

/// With `only`, one user requests each URL once, by that method if its line names none.
pub fn translate(
    config: &Config,
    urls: Urls,
    only: Option<&str>,
    sources: Sources,
) -> Result<Translation, Invalid> {
    let mut remarks = config.remarks.clone();
    let content_type = config.content_type.as_deref().unwrap_or(builder::FORM);
    // The shell has already expanded the variables of the command line.
    let typed = |place: &str, line: &str, remarks: &mut Remarks| {
        let mut reader = Reader { variables: Variables::of_siege(&|_| None), content_type, sources, remarks };
        reader.request(place, line, true).map_err(|invalid| invalid.at(place))
    };
    let (name, mut requests) = match urls {
        Urls::Typed(line) => ("the URL", vec![typed("the URL", line, &mut remarks)?]),
        Urls::List { name, bytes } => {
            let (text, variables) = (remarks.decode(name, bytes)?, Variables::of_siege(sources.environment));
            (name, Reader { variables, content_type, sources, remarks: &mut remarks }.list(name, &text)?)
        }
    };
    let mut logins = config
        .login_urls
        .iter()
        .map(|(place, line)| typed(place, line, &mut remarks))
        .collect::<Result<Vec<_>, _>>()?;
    for request in requests.iter_mut().chain(&mut logins) {
        apply_config(request, config, only);
    }
    let count = requests.len() as u64;
    let expires_session = config.expire_session && count == 1;
    if config.expire_session && !expires_session {
        remarks.unsupported("the siegerc", "expire-session is not supported with several URLs");
    }
    let browser = Browser {
        cookies: Some(config.cookies),
        cache: Some(if config.cache { Caching::Assets } else { Caching::Nothing }),
        forget: Some(Vec::from_iter(expires_session.then_some(UserState::Cookies))),
        assets_at_once: Some(NonZeroU32::MIN),
        css_assets: Some(CssAssets::None),
        ..Browser::default()
    };
    let (users, reps) = if only.is_some() {
        (1, Some(Reps::Once))
    } else {
        (config.users(), config.reps.filter(|_| config.time.is_none()))
    };
    let mut load = Load { users: Some(users.into()), ..Load::default() };
    match reps {
        Some(Reps::Once) => load.iterations_each = Some(count.max(1).into()),
        Some(Reps::Each(reps)) => load.iterations_each = Some(reps.into()),
        None => {
            load.duration =
                Some(builder::time(config.time.unwrap_or(units::LONGEST_TIME).as_secs_f64()).into())
        }
    }
    let order = match reps {
        _ if config.internet && only.is_none() => ChoiceOrder::Random,
        Some(Reps::Once) => ChoiceOrder::PerUser,
        _ => ChoiceOrder::Spread,
    };
    let title = requests
        .first()
        .filter(|_| count == 1)
        .map(|only| secrets::mask_url(&format!("{}{}", only.origin, only.path)));
    let mut steps = url_list::one_of(name, order, requests);
    // siege randomizes a delay of one second or more. A shorter one is constant.
    let think = format!("{}{}", if config.delay >= 1.0 { "0s.." } else { "" }, builder::time(config.delay));
    steps.extend(
        (config.delay >= 0.001 && !config.benchmark && only.is_none()).then(|| Step::think(name, think)),
    );
    let plan = Plan {
        name: title,
        load: Some(load.into()),
        browser,
        on_error: Some(OnError::Continue),
        ..Plan::default()
    };
    let once = url_list::one_of(name, ChoiceOrder::Sequential, logins);
    PlanBuilder::of_steps(name, plan, once, steps).finish(name, Sources { page: false, ..sources }, remarks)
}

/// Gives a request siege's own headers and options.
fn apply_config(request: &mut Request, config: &Config, only: Option<&str>) {
    if let Some(method) = only.filter(|_| request.method == "GET") {
        method.clone_into(&mut request.method);
    }
    let is_given = |name: &str| config.headers.iter().any(|header| header.is(name));
    request.headers.retain(|(name, _)| !is_given(name));
    config.headers.iter().for_each(|header| request.add_header(header.name(), &escape(header.value())));
    for coding in config.headers.iter().filter(|header| header.is("transfer-encoding")) {
        request.default_header(coding.name(), &escape(coding.value()));
    }
    request.default_header("Accept-Encoding", &escape(&config.accept_encoding));
    request.default_header("User-Agent", &escape(&config.user_agent));
    request.default_header(
        "Connection",
        if config.keep_alive && only.is_none() { "keep-alive" } else { "close" },
    );
    request.page = config.parser && only.is_none();
    request.keys.auth =
        config.login.as_ref().map(|login| Auth { basic: Some(escape(login)), ..Auth::default() }.into());
    request.keys.follow = (!config.follow).then_some(false);
}
