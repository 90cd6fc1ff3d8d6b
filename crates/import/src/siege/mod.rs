//! What siege would send, as a plan.

mod config;

pub use config::{Config, Reps, parse_time};
use plimsoll_model::{Invalid, units};

use crate::draft::{self, Draft, Map, Request, Step};
use crate::url_list::{self, Reader, Variables};
use crate::{Remarks, Sources, Translation};

/// Where the URLs come from.
#[derive(Debug, Clone, Copy)]
pub enum Urls<'a> {
    Typed(&'a str),
    List { name: &'a str, bytes: &'a [u8] },
}

/// With `only`, one user asks for each URL once, by that method if its line names none.
pub fn translate(
    config: &Config,
    urls: Urls,
    only: Option<&str>,
    sources: Sources,
) -> Result<Translation, Invalid> {
    let mut remarks = config.remarks.clone();
    let content_type = config.content_type.as_deref().unwrap_or(draft::FORM);
    // The shell has had its turn at what is typed.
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
        dress(request, config, only);
    }
    let count = requests.len() as u64;
    let mut browser = Map::default()
        .with("cookies", config.cookies)
        .with("cache", if config.cache { "assets" } else { "nothing" });
    let forgets = config.expire_session && count == 1;
    if config.expire_session && !forgets {
        remarks.unsupported("the siegerc", "expire-session cannot be kept to with several URLs");
    }
    browser = browser
        .with("forget", Vec::from_iter(forgets.then_some("cookies")))
        .with("assets_at_once", 1_u64)
        .with("css_assets", "none");
    let (users, reps) = if only.is_some() {
        (1, Some(Reps::Once))
    } else {
        (config.users(), config.reps.filter(|_| config.time.is_none()))
    };
    let load = match reps {
        Some(Reps::Once) => Map::default().with("iterations_each", count.max(1)),
        Some(Reps::Each(reps)) => Map::default().with("iterations_each", reps),
        None => Map::default()
            .with("duration", draft::time(config.time.unwrap_or(units::LONGEST_TIME).as_secs_f64())),
    };
    let order = match reps {
        _ if config.internet && only.is_none() => "random",
        Some(Reps::Once) => "per-user",
        _ => "spread",
    };
    let title = requests
        .first()
        .filter(|_| count == 1)
        .map(|only| plimsoll_model::secrets::mask_url(&format!("{}{}", only.origin, only.path)));
    let mut steps = url_list::one_of(name, order, requests);
    // From a second up, siege draws its delay at random. Below that it is the same every time.
    let think = format!("{}{}", if config.delay >= 1.0 { "0s.." } else { "" }, draft::time(config.delay));
    steps.extend(
        (config.delay >= 0.001 && !config.benchmark && only.is_none())
            .then(|| Step::plain(name, "think", think)),
    );
    let settings = Map::default()
        .with("load", load.with("users", users))
        .with("browser", browser)
        .with("on_error", "continue");
    let draft = Draft {
        title,
        settings,
        ..Draft::of_steps(name, url_list::one_of(name, "sequential", logins), steps)
    };
    Ok(draft.finish(name, Sources { page: false, ..sources }, remarks))
}

/// Gives a request siege's own headers and ways.
fn dress(request: &mut Request, config: &Config, only: Option<&str>) {
    if let Some(method) = only.filter(|_| request.method == "GET") {
        method.clone_into(&mut request.method);
    }
    let is_given = |name: &str| config.headers.iter().any(|header| header.is(name));
    request.headers.retain(|(name, _)| !is_given(name));
    config
        .headers
        .iter()
        .for_each(|header| request.add_header(header.name(), &draft::literal(header.value())));
    for coding in config.headers.iter().filter(|header| header.is("transfer-encoding")) {
        request.default_header(coding.name(), &draft::literal(coding.value()));
    }
    request.default_header("Accept-Encoding", &draft::literal(&config.accept_encoding));
    request.default_header("User-Agent", &draft::literal(&config.user_agent));
    request.default_header(
        "Connection",
        if config.keep_alive && only.is_none() { "keep-alive" } else { "close" },
    );
    request.page = config.parser && only.is_none();
    let auth = config.login.as_ref().map(|login| Map::default().with("basic", draft::literal(login)));
    request.rest = std::mem::take(&mut request.rest)
        .with_any("auth", auth)
        .with_any("follow", (!config.follow).then_some(false));
}
