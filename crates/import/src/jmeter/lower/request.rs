//! An HTTP sampler, with all that its scope adds to it.

use percent_encoding::percent_decode_str;

use super::flow::Scope;
use super::text::{Piece, Slot, Text};
use super::{Gap, Lowering, TIMEOUT};
use crate::draft::{self, Map, Request, Step};
use crate::jmeter::dialects;
use crate::jmeter::syntax::{self, Written};
use crate::jmeter::tree::{Argument, Element, Http, Kind, Upload};

/// A sampler's own settings, with those of the nearest defaults where it has none.
fn merged(own: &Http, scope: &Scope) -> Http {
    let mut http = own.clone();
    for element in scope.elements.iter().rev() {
        let Kind::Defaults(defaults) = &*element.kind else { continue };
        macro_rules! fill {
            ($($field:ident)*) => { $(if http.$field.trim().is_empty() { http.$field.clone_from(&defaults.$field) })* };
        }
        fill!(protocol domain port path encoding timeout pool only except);
        http.arguments.extend(defaults.arguments.iter().filter(|_| !own.is_raw).cloned());
        http.embedded |= defaults.embedded;
        http.beyond = http.beyond.or(defaults.beyond);
    }
    http
}

impl<'a> Lowering<'a> {
    pub(super) fn request(
        &mut self,
        element: &Element,
        own: &Http,
        scope: &Scope<'a>,
    ) -> Result<Vec<Step>, Gap> {
        let http = merged(own, scope);
        if let Some(setting) = http.beyond {
            return Err(format!("{setting} is not supported"));
        }
        let method = Some(self.constant(&http.method)?.trim().to_ascii_uppercase())
            .filter(|method| !method.is_empty());
        let (origin, path) = self.address(&http)?;
        let mut request = Request {
            place: element.place.clone(),
            name: Some(element.name.trim().to_owned())
                .filter(|name| !["", "HTTP Request", http.path.trim()].contains(&&name[..])),
            method: method.unwrap_or("GET".to_owned()),
            origin: origin.template(),
            path: if origin.is_empty() && !path.beginning().starts_with('/') {
                without_first_raw(&path)
            } else {
                path.raw()
            },
            page: http.embedded,
            timeout: Some(
                self.number(&http.timeout)?
                    .filter(|ms| *ms >= 1.0)
                    .map_or(TIMEOUT.to_owned(), |ms| draft::time(ms / 1e3)),
            ),
            ..Request::default()
        };
        self.headers(&mut request, &origin.then(path), scope)?;
        self.place.clone_from(&element.place);
        self.body(&mut request, &http)?;
        (!http.keeps_alive).then(|| request.default_header("Connection", "close"));
        ["Accept", "Accept-Encoding"].iter().for_each(|name| request.default_header(name, ""));
        if !http.follows {
            request.rest.set("follow", false);
        }
        if http.embedded {
            self.note_assets(&http)?;
        }
        let gaps = self.inspect(&mut request, http.follows, scope);
        Ok([gaps, vec![request.into()]].concat())
    }

    fn address(&mut self, http: &Http) -> Result<(Text, Text), Gap> {
        let path = self.text(http.path.trim())?;
        let start = path.beginning();
        if ["http://", "https://"].iter().any(|scheme| start.to_ascii_lowercase().starts_with(scheme)) {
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

    fn headers(&mut self, request: &mut Request, url: &Text, scope: &Scope) -> Result<(), Gap> {
        for element in scope.elements.iter().rev() {
            self.place.clone_from(&element.place);
            let nearer: Vec<String> =
                request.headers.iter().map(|(name, _)| name.to_ascii_lowercase()).collect();
            match &*element.kind {
                Kind::Headers(headers) => {
                    for (name, value) in headers {
                        let name = self.constant(name)?.trim().to_owned();
                        if !name.is_empty()
                            && !nearer.contains(&name.to_ascii_lowercase())
                            && !self.is_too_early(&name, value, scope, element)
                        {
                            request.add_header(&name, self.text(value.trim())?.template().trim());
                        }
                    }
                }
                Kind::Cookies { given, .. } => {
                    for cookie in given {
                        let (domain, start) = (self.constant(&cookie.domain)?, url.beginning());
                        let host = start.split(['/', ':']).nth(3).unwrap_or_default();
                        if host.is_empty()
                            || format!(".{host}")
                                .ends_with(&format!(".{}", domain.trim().trim_start_matches('.')))
                        {
                            request.add_header(
                                "Cookie",
                                &self.text(&format!("{}={}", cookie.name, cookie.value))?.template(),
                            );
                        }
                    }
                }
                Kind::Logins(logins) if request.rest.get("auth").is_none() => {
                    let bare = |url: &str| url.trim().replace(":80/", "/").replace(":443/", "/");
                    for login in logins {
                        if bare(&url.beginning()).starts_with(&bare(&self.constant(&login.url)?)) {
                            let (user, password) =
                                (self.text(&login.user)?.template(), self.text(&login.password)?.template());
                            request
                                .rest
                                .set("auth", Map::default().with("user", user).with("password", password));
                            break;
                        }
                    }
                }
                _ => {}
            }
        }
        if request.header("Authorization").is_some() {
            request.rest.entries.retain(|(key, _)| key != "auth");
        }
        Ok(())
    }

    /// Whether a header for many samplers needs a variable that a later one extracts, such as a token.
    fn is_too_early(&mut self, header: &str, value: &str, scope: &Scope, manager: &Element) -> bool {
        let is_late = |part: &Written| matches!(part, Written::Variable(name) if !self.bindings.contains_key(*name) && self.learned.assigned.contains(&(self.index, (*name).to_owned())));
        let is_early = scope.is_shared(manager) && syntax::parse(value, false).iter().any(is_late);
        if is_early {
            self.warn(format!("the header {header} is left off the requests before its variable has a value, where JMeter would send the variable's name"));
        }
        is_early
    }

    fn body(&mut self, request: &mut Request, http: &Http) -> Result<(), Gap> {
        let files: Vec<&Upload> = http.files.iter().filter(|file| !file.path.trim().is_empty()).collect();
        let is_raw = !http.arguments.is_empty()
            && (http.is_raw || http.arguments.iter().all(|argument| argument.name.trim().is_empty()));
        let named: Vec<&Argument> =
            http.arguments.iter().filter(|argument| !is_raw && !argument.name.trim().is_empty()).collect();
        let encoding = self.constant(&http.encoding)?.trim().to_ascii_uppercase().replace('-', "");
        if !["", "UTF8"].contains(&&encoding[..])
            && http
                .arguments
                .iter()
                .any(|argument| !argument.value.is_ascii() || argument.value.contains("${"))
        {
            self.warn(format!("text is sent in UTF-8, and not in {}", http.encoding));
        }
        match (&request.method[..], &files[..]) {
            ("HEAD" | "TRACE", _) => {}
            ("GET" | "OPTIONS", _) if !is_raw => self.fields(request, "query", &named)?,
            (_, [file]) if file.field.trim().is_empty() => {
                request.default_header("Content-Type", &self.text(file.media_type.trim())?.template());
                request.rest.set("file", draft::literal(&self.file(&file.path)?.0));
            }
            _ if !files.is_empty() || (http.is_multipart && !is_raw) => {
                self.multipart(request, &named, &files)?
            }
            _ if is_raw => {
                let written: String = http.arguments.iter().map(|argument| &argument.value[..]).collect();
                match &syntax::parse(written.trim(), false)[..] {
                    [Written::Call("__FileToString", arguments)] => {
                        request.rest.set("file", draft::literal(&self.file(arguments[0])?.0))
                    }
                    _ if written.is_empty() => return Ok(()),
                    _ => request.rest.set("body", self.text(&written)?.raw()),
                }
                request.default_header("Content-Type", "text/plain; charset=UTF-8");
            }
            ("POST", _) if named.is_empty() => request.default_header("Content-Type", draft::FORM),
            (method, _) => {
                if method == "DELETE" {
                    self.fields(request, "query", &named)?;
                }
                self.fields(request, "form", &named)?;
            }
        }
        Ok(())
    }

    /// What a field's name or value is, once any encoding that it was written with is undone.
    fn decoded(&mut self, written: &str, is_plain: bool) -> Result<Text, Gap> {
        let text = self.text(written)?;
        let undo = |piece| match piece {
            Piece::Slot(slot)
                if !slot.is_safe && slot.known.as_ref().is_none_or(|known| known.contains(['+', '%'])) =>
            {
                Piece::Slot(Slot {
                    words: format!("url_decode({})", slot.words),
                    known: None,
                    is_safe: false,
                })
            }
            Piece::Plain(text) => {
                Piece::Plain(percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned())
            }
            slot => slot,
        };
        Ok(if is_plain { text } else { Text(text.0.into_iter().map(undo).collect()) })
    }

    /// `key` is `query` or `form`.
    fn fields(&mut self, request: &mut Request, key: &str, arguments: &[&Argument]) -> Result<(), Gap> {
        let (mut map, mut line, mut is_orderly) = (Map::default(), Vec::new(), true);
        for Argument { name, value, encode, has_equals } in arguments {
            let (name, value) = (self.decoded(name.trim(), *encode)?, self.decoded(value, *encode)?);
            let is_bare = !has_equals && value.is_empty();
            is_orderly &= !is_bare
                && (map.get(&name.template()).is_none()
                    || map.entries.last().is_some_and(|(last, _)| *last == name.template()));
            map.add(&name.template(), value.template());
            let encoded = |text: Text| text.map(draft::form_encoded).template();
            line.push(if is_bare { encoded(name) } else { format!("{}={}", encoded(name), encoded(value)) });
        }
        match key {
            // A map can neither part two fields of one name nor leave out an equals sign.
            _ if is_orderly => request.rest = std::mem::take(&mut request.rest).with_any(key, Some(map)),
            "query" => {
                request.path.extend([if request.path.contains('?') { "&" } else { "?" }, &line.join("&")])
            }
            _ => {
                request.default_header("Content-Type", draft::FORM);
                request.rest.set("body", line.join("&"));
            }
        }
        if key == "form" && arguments.iter().any(|argument| !argument.value.is_ascii()) {
            request.default_header("Content-Type", &format!("{}; charset=UTF-8", draft::FORM));
        }
        Ok(())
    }

    fn multipart(
        &mut self,
        request: &mut Request,
        arguments: &[&Argument],
        files: &[&Upload],
    ) -> Result<(), Gap> {
        let mut parts = Map::default();
        for Argument { name, value, .. } in arguments {
            parts.add(&self.constant(name.trim())?, self.text(value)?.template());
        }
        for Upload { path, field, media_type } in files {
            let media_type = Some(self.constant(media_type.trim())?).filter(|kind| !kind.is_empty());
            let file =
                Map::default().with("file", draft::literal(&self.file(path)?.0)).with_any("type", media_type);
            parts.add(&self.constant(field.trim())?, file);
        }
        // Any other would lack the boundary.
        request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        request.rest.set("multipart", parts);
        Ok(())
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
        let rules = rules.with("assets_at_once", self.number(&http.pool)?.unwrap_or(1.0).max(1.0) as u64);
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
