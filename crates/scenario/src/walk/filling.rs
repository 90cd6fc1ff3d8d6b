//! Makes a step's request, by filling in its templates for one user.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use plimsoll_model::plan::Target;
use plimsoll_model::plan::template::{Escape, Part, Template};
use slab::Slab;

use super::fetching::{Fetching, Given, Resource};
use super::{Shared, VirtualUser};
use crate::browser::Rules;
use crate::content::assets::Reading;
use crate::content::link;
use crate::program::FetchOperation;
use crate::render::Scope;
use crate::{Nanos, Problem};

/// Whether an escaped value has made a segment of dots, for which URLs have no escape.
fn leaves_its_segment(url: &Template, filled: &str) -> bool {
    let dots = |text: &str| {
        let path = text.split(['?', '#']).next().unwrap_or_default();
        path.split('/').filter(|segment| matches!(*segment, "." | "..")).count()
    };
    let is_raw = |part: &Part| matches!(part, Part::Slot(_, Escape::None));
    filled.contains("/.") && !url.parts().iter().any(is_raw) && dots(filled) > dots(&url.to_string())
}

impl Scope<'_> {
    fn target(&mut self, url: &Template) -> Result<Target, Problem> {
        let link = self.text(url)?;
        if leaves_its_segment(url, &link) {
            return Err(Problem::check("what was filled into the path is . or .., which names another path"));
        }
        let here = self.session.location.as_ref().unwrap_or(&self.program.script.origins.named[0]);
        let link = match self.session.link_encoding.filter(|_| url.beginning().is_empty()) {
            Some(encoding) => link::of_document(&link, encoding),
            None => link[..].into(),
        };
        let target = here.join(&link).filter(|_| !link.trim().is_empty());
        target.ok_or_else(|| Problem::check("what was filled in does not make an http or https URL"))
    }

    fn headers(&mut self, written: &[(String, Template)]) -> Result<Vec<(String, String)>, Problem> {
        let mut headers = Vec::with_capacity(written.len() + 1);
        for (name, template) in written {
            let value = self.text(template)?;
            if value.contains(|c: char| c.is_ascii_control() && c != '\t') {
                return Err(Problem::check(format!(
                    "what was filled into the header {name} holds a line break"
                )));
            }
            headers.push((name.clone(), value.trim().to_owned()));
        }
        Ok(headers)
    }
}

impl Shared<'_> {
    /// A request for a URL that a step names, with the headers that it gives.
    fn resource(
        &mut self,
        target: Target,
        headers: Vec<(String, String)>,
        cookies: bool,
        cache_rules: Rules,
    ) -> Result<Resource, Problem> {
        let route = self.program.route(target).map_err(|target| {
            self.figures.skip(&target);
            Problem::check(format!(
                "it leads to {}, which was not named; allow that with --allow-host",
                target.origin()
            ))
        })?;
        // A link may lead to a host that was only allowed.
        let home = Some(route.0).filter(|origin| *origin < self.program.named_origins()).unwrap_or(0);
        Ok(Resource::get(route, Reading::Nothing, Rc::new(Given { headers, home, cookies, cache_rules })))
    }
}

impl VirtualUser {
    pub(super) fn fill_in(
        &mut self,
        shared: &mut Shared,
        operation: &FetchOperation,
        due: Nanos,
        now: Nanos,
    ) -> Result<Fetching, Problem> {
        let (fetch, cache_rules) = (&operation.fetch, Rules::of(self.user_options(shared)));
        let mut scope = self.scope(shared);
        let target = operation.fixed_target.clone().map_or_else(|| scope.target(&fetch.url), Ok)?;
        let mut headers = scope.headers(&fetch.headers)?;
        let basic = fetch.basic.as_ref().map(|pair| scope.bytes(pair)).transpose()?;
        let basic = basic
            .map(|pair| format!("Basic {}", BASE64_STANDARD.encode(pair)))
            .or_else(|| target.basic_authorization());
        if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
            headers.extend(basic.map(|value| ("Authorization".to_owned(), value)));
        }
        let encoding =
            fetch.encoding.as_ref().and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
        let body = match (&operation.fixed_body, &fetch.body) {
            (_, Some(template)) if let Some(encoding) = encoding => {
                Some(Arc::new(encoding.encode(&scope.text(template)?).0.into_owned()))
            }
            (None, Some(template)) => Some(Arc::new(scope.bytes(template)?.into_owned())),
            (fixed, _) => fixed.clone(),
        };
        let method = scope.text(&fetch.method)?.into_owned();
        let reading = if fetch.page && fetch.listed.is_none() { Reading::Html } else { Reading::Nothing };
        let first = Resource {
            method,
            body,
            main: true,
            due: Some(due),
            reading,
            ..shared.resource(target, headers, fetch.cookies, cache_rules)?
        };
        let mut listed = Vec::new();
        for some in fetch.listed.iter().flatten() {
            let headers = self.scope(shared).headers(&some.headers)?;
            for url in &some.urls {
                let target = self.scope(shared).target(url)?;
                listed.push(shared.resource(target, headers.clone(), fetch.cookies, cache_rules)?);
            }
        }
        Ok(Fetching {
            operation: self.at - 1,
            began: now,
            queue: VecDeque::from([first]),
            under_way: Slab::with_capacity(1),
            listed,
            redirects: Vec::new(),
            seen: HashSet::new(),
        })
    }
}
