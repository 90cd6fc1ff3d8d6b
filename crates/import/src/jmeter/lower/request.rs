//! An HTTP sampler, with all that its scope adds to it.

use super::scope::Scope;
use super::text::{Piece, Slot, Text};
use super::{Gap, Lowering, TIMEOUT};
use crate::draft::{self, Map, Request, Step};
use crate::jmeter::dialects;
use crate::jmeter::syntax::{self, Written};
use crate::jmeter::tree::{Element, Http, Kind};

/// A sampler's own settings, with those of the nearest defaults where it has none.
fn merged(own: &Http, scope: &Scope) -> Http {
    let mut http = own.clone();
    for element in scope.nearest_first() {
        let Kind::Defaults(defaults) = &*element.kind else { continue };
        macro_rules! fill {
            ($($field:ident)*) => { $(if http.$field.trim().is_empty() { http.$field.clone_from(&defaults.$field) })* };
        }
        macro_rules! inherit {
            ($($field:ident)*) => { $(http.$field = http.$field.or(defaults.$field);)* };
        }
        fill!(method protocol domain port path encoding timeout connect_timeout pool only except);
        inherit!(is_multipart follows auto_follows keeps_alive is_digested embedded is_parallel beyond);
        http.arguments.extend(defaults.arguments.iter().cloned());
        http.files.extend(defaults.files.iter().cloned());
    }
    http
}

fn is_whole_url(path: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| path.to_ascii_lowercase().starts_with(scheme))
}

impl<'a> Lowering<'a> {
    pub(super) fn request(
        &mut self,
        element: &Element,
        own: &Http,
        scope: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let mut http = merged(own, scope);
        if let Some(setting) = http.beyond {
            return Err(format!("{setting} is not supported"));
        }
        let method = Some(self.constant(&http.method)?.trim().to_ascii_uppercase())
            .filter(|method| !method.is_empty());
        let path = self.text(http.path.trim())?;
        http.keeps_whole_url &= is_whole_url(&path.beginning());
        let (origin, path) = self.address(&http, path)?;
        let mut request = Request {
            place: element.place.clone(),
            name: Some(element.name.trim().to_owned()).filter(|name| {
                !["", "HTTP Request", http.path.trim()].contains(&&name[..])
                    || self.plan.judged.contains(name)
            }),
            method: method.unwrap_or("GET".to_owned()),
            origin: origin.template(),
            path: if origin.is_empty() && !path.beginning().starts_with('/') {
                without_first_raw(&path)
            } else {
                path.raw()
            },
            page: http.embedded == Some(true),
            timeout: Some(
                self.number(&http.timeout)?
                    .filter(|ms| *ms >= 1.0)
                    .map_or(TIMEOUT.to_owned(), |ms| draft::time(ms / 1e3)),
            ),
            ..Request::default()
        };
        self.note_connect_timeout(&http)?;
        let url = origin.then(path);
        self.headers(&mut request, scope)?;
        self.cookies(&mut request, &url, scope)?;
        self.authorize(&mut request, &url, scope)?;
        self.group.managers.note_cache(scope);
        self.place.clone_from(&element.place);
        self.body(&mut request, &http)?;
        (http.keeps_alive != Some(true)).then(|| request.default_header("Connection", "close"));
        ["Accept", "Accept-Encoding"].iter().for_each(|name| request.default_header(name, ""));
        if !http.follows_redirects() {
            request.rest.set("follow", false);
        } else if http.shows_redirects() && !["GET", "HEAD"].contains(&&request.method[..]) {
            request.rest.set("follow_with_get", true);
        }
        if request.page {
            self.note_assets(&http)?;
        }
        let gaps = self.inspect(&mut request, &http, scope);
        Ok([gaps, vec![request.into()]].concat())
    }

    fn address(&mut self, http: &Http, path: Text) -> Result<(Text, Text), Gap> {
        let start = path.beginning();
        if is_whole_url(&start) {
            return Ok(self.split(path));
        }
        let domain = self.text(http.domain.trim())?;
        if domain.is_empty() {
            if start.is_empty() && !path.is_empty() {
                self.note_hosts(&path);
                return Ok((Text::default(), path));
            }
            if !self.sources.has_base {
                self.warn("the request has no server's name, so it goes to the plan's base");
            }
        }
        let scheme = self.constant(&http.protocol)?.trim().to_ascii_lowercase();
        let scheme = if scheme.is_empty() { "http" } else { &scheme };
        let port = self.text(http.port.trim())?;
        let is_usual = port.known().is_some_and(|port| {
            ["", "0", "-1", if scheme == "http" { "80" } else { "443" }].contains(&port.trim())
        });
        let host = if is_usual { domain.clone() } else { domain.clone().then(Text::plain(":")).then(port) };
        if !["http", "https"].contains(&scheme) {
            return Err(format!("the protocol {scheme} is not supported"));
        }
        if host.known().is_none() && !self.note_hosts(&host) {
            return Err("its server must be known before the run, or come from a data file".to_owned());
        }
        // JMeter's value for a property that is not set.
        let cause = "the server's name is a property that was not given";
        if domain.beginning() == "1" && !self.sources.has_base && !self.remarks.has_said(cause) {
            self.remarks.fatal(&self.place, cause, "give it with -J, or give --base");
        }
        let path = match start.chars().next() {
            Some('/') => path,
            None if !path.is_empty() => Text::call("rooted", &[path], true),
            _ => Text::plain("/").then(path),
        };
        Ok((
            if domain.is_empty() { Text::default() } else { Text::plain(format!("{scheme}://")).then(host) },
            path,
        ))
    }

    /// A whole URL as its origin and the rest, where a slash that is plain parts them.
    fn split(&mut self, url: Text) -> (Text, Text) {
        let mut seen = String::new();
        for (index, piece) in url.0.iter().enumerate() {
            let (before, own) = (seen.len(), Text(vec![piece.clone()]).known().unwrap_or("host".to_owned()));
            seen += &own;
            let length = draft::split_url(&seen).0.len();
            if let (Piece::Plain(_), Some((end, rest))) =
                (piece, length.checked_sub(before).and_then(|at| own.split_at_checked(at)))
                && length > 0
                && rest.starts_with('/')
            {
                let origin = Text(url.0[..index].to_vec()).then(Text::plain(end));
                self.note_hosts(&origin);
                return (origin, Text::plain(rest).then(Text(url.0[index + 1..].to_vec())));
            }
        }
        match &url.0[..] {
            [Piece::Plain(whole)] => {
                let (origin, path) = draft::split_url(whole);
                (Text::plain(origin), Text::plain(path))
            }
            _ => (Text::default(), url),
        }
    }

    /// Returns whether it has a cell of a data file, which may then name hosts.
    fn note_hosts(&mut self, text: &Text) -> bool {
        let table = text.0.iter().find_map(|piece| match piece {
            Piece::Slot(Slot { words, known: None, .. }) => {
                words.split_once('.').map(|(table, _)| table).filter(|table| self.tables.contains_key(*table))
            }
            _ => None,
        });
        table.map(|table| self.learned.naming_hosts.insert(table.to_owned())).is_some()
    }

    fn note_connect_timeout(&mut self, http: &Http) -> Result<(), Gap> {
        let cause = "HTTPSampler.connect_timeout is not a limit of its own: connecting counts towards the response timeout";
        let (connect, whole) = (self.number(&http.connect_timeout)?, self.number(&http.timeout)?);
        if connect.is_some_and(|ms| ms >= 1.0 && Some(ms) != whole) && !self.remarks.has_said(cause) {
            self.warn(cause);
        }
        Ok(())
    }

    fn headers(&mut self, request: &mut Request, scope: &Scope) -> Result<(), Gap> {
        for element in scope.nearest_first() {
            let Kind::Headers(headers) = &*element.kind else { continue };
            self.place.clone_from(&element.place);
            // Only the nearest manager can give a header twice.
            let is_nearest = request.headers.is_empty();
            for (index, (name, value)) in headers.iter().enumerate() {
                let name = self.constant(name)?.trim().to_owned();
                if !name.is_empty()
                    && (is_nearest || request.header(&name).is_none())
                    && !self.is_too_early(&name, value, scope, element)
                {
                    let key = format!("{} {index}", element.id());
                    let value = self.shared(key, |lowering| lowering.text(value.trim()))?;
                    request.add_header(&name, value.template().trim());
                }
            }
        }
        Ok(())
    }

    /// Whether a header for many samplers needs a variable that a later one extracts, such as a token.
    fn is_too_early(&mut self, header: &str, value: &str, scope: &Scope, manager: &Element) -> bool {
        let is_late = |part: &Written| matches!(part, Written::Variable(name) if !self.bindings.contains_key(*name) && self.learned.assigned.contains(&(self.index, (*name).to_owned())));
        let is_early = !scope.own().iter().any(|own| own.id() == manager.id())
            && syntax::parse(value, false).iter().any(is_late);
        if is_early {
            self.warn(format!("the header {header} is left off the requests before its variable has a value, where JMeter would send the variable's name"));
        }
        is_early
    }

    fn note_assets(&mut self, http: &Http) -> Result<(), Gap> {
        let mut pattern = |written: &str| {
            let pattern = self.constant(written.trim())?;
            Ok::<_, Gap>((!pattern.is_empty()).then(|| format!("^(?:{})$", dialects::regex(&pattern))))
        };
        let rules = Map::default()
            .with_any("only_assets", pattern(&http.only)?)
            .with_any("skip_assets", pattern(&http.except)?)
            .with("css_assets", "imports");
        let pool = if http.is_parallel == Some(true) { self.number(&http.pool)?.unwrap_or(6.0) } else { 1.0 };
        let rules = rules.with("assets_at_once", pool.max(1.0) as u64);
        if *self.group.assets.get_or_insert_with(|| rules.clone()) != rules {
            self.warn("its embedded resources are fetched by the settings of its thread group's first page");
        }
        Ok(())
    }
}

/// A template at the very start of a URL is never escaped.
fn without_first_raw(url: &Text) -> String {
    match url.0.split_first() {
        Some((first @ Piece::Slot(_), rest)) => {
            Text(vec![first.clone()]).template() + &Text(rest.to_vec()).raw()
        }
        _ => url.raw(),
    }
}
