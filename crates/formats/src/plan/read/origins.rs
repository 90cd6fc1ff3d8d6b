//! Where a plan's requests go, and where redirects and assets may lead them.

use std::sync::Arc;

use plimsoll_model::plan::script::Origins;
use plimsoll_model::plan::template::{Part, Template, Value};
use plimsoll_model::plan::{Table, Target};
use plimsoll_model::{Invalid, secrets};

const MAX_ORIGINS_IN_DATA: usize = 1_000;

/// Makes each step's URL absolute, and collects the origins that the steps name.
pub(super) struct OriginResolver {
    /// What a path is added to.
    base: Option<Target>,
    /// From `--base`: it replaces every other origin.
    base_override: Option<Target>,
    /// The indices of the tables whose cells may name hosts.
    pub host_tables: Vec<usize>,
    origins: Origins,
}

fn add(list: &mut Vec<Target>, target: Target) {
    if !list.iter().any(|known| known.shares_origin_with(target.url())) {
        list.push(target);
    }
}

/// How much of the text is a scheme and a host.
fn origin_length(url: &str) -> Option<usize> {
    let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '?', '#']))?;
    Some(scheme.len() + 3 + rest.find(['/', '?', '#']).unwrap_or(rest.len()))
}

fn without_trailing_slash(target: &Target) -> &str {
    target.url().as_str().trim_end_matches('/')
}

impl OriginResolver {
    pub fn new(base: Option<Target>, base_override: Option<Target>) -> Result<Self, Invalid> {
        if [&base, &base_override].into_iter().flatten().any(|target| target.url().query().is_some()) {
            return Err(Invalid::new("a base cannot have a query", "put it in the steps"));
        }
        let mut origins = Origins::default();
        origins.named.extend(base_override.clone());
        Ok(Self { base, base_override, host_tables: Vec::new(), origins })
    }

    /// As [`Self::resolve`], where the host may come from a cell of one of the `tables`.
    pub fn resolve_with_data(&mut self, url: &mut Template, tables: &[Arc<Table>]) -> Result<(), Invalid> {
        let beginning = String::from_utf8_lossy(url.beginning()).into_owned();
        let host_is_unknown = origin_length(&beginning).unwrap_or(0) == beginning.len();
        let index = url.tables().next().filter(|table| host_is_unknown && self.host_tables.contains(table));
        let Some(index) = index else { return self.resolve(url) };
        let table = &tables[index];
        for row in 0..table.rows() {
            let filled = url.parts().iter().map_while(|part| match part {
                Part::Bytes(bytes) => str::from_utf8(bytes).ok(),
                Part::Slot(Value::Cell { table: read, column }, _) if *read == index => {
                    Some(table.cell(row, *column))
                }
                Part::Slot(..) => None,
            });
            let filled: String = filled.collect();
            if let Some(length) = origin_length(&filled) {
                let location = || format!("row {} of the data {}", row + 1, table.name);
                let origin = filled[..length].parse().map_err(|invalid: Invalid| invalid.at(location()))?;
                let Origins { named, moved, .. } = &mut self.origins;
                add(if self.base_override.is_some() { moved } else { named }, origin);
                if named.len().max(moved.len()) > MAX_ORIGINS_IN_DATA {
                    return Err(
                        Invalid::new("the data names too many hosts", "the limit is 1,000").at(location())
                    );
                }
            }
        }
        Ok(())
    }

    /// Makes the URL absolute, unless it begins with a placeholder, and records its origin.
    pub fn resolve(&mut self, url: &mut Template) -> Result<(), Invalid> {
        let beginning = String::from_utf8_lossy(url.beginning()).into_owned();
        if url.parts().is_empty() || url.to_string().contains(['\r', '\n', '\t']) {
            return Err(Invalid::new(
                "the URL is empty, or contains a line break or a tab",
                "give a path such as /",
            ));
        }
        if beginning.is_empty() {
            return Ok(());
        }
        let Some(length) = origin_length(&beginning) else {
            let base = self.base.as_ref().or(self.base_override.as_ref()).ok_or_else(|| {
                let cause = format!("{:?} has no host", secrets::mask_url(&url.to_string()));
                Invalid::new(cause, "give the plan a `base`, give --base, or begin it with http://")
            })?;
            let prefix = format!(
                "{}{}",
                without_trailing_slash(base),
                if beginning.starts_with('/') { "" } else { "/" }
            );
            url.rebase(0, &prefix, format!("{prefix}{url}"));
            return self.resolve(url);
        };
        if length == beginning.len()
            && url.fixed().is_none()
            && beginning.ends_with(['/', ':', '.', '@', '-'])
        {
            return Err(Invalid::new(
                "the host must be known before the run",
                "take it from `variables` or the environment, and give a user and password by `auth`",
            ));
        }
        let origin: Target = beginning[..length].parse()?;
        match &self.base_override {
            Some(base_override) if !base_override.shares_origin_with(origin.url()) => {
                let written = url.to_string();
                let rest = &written[origin_length(&written).unwrap_or(0)..];
                let prefix = without_trailing_slash(base_override);
                url.rebase(length, prefix, format!("{prefix}{rest}"));
                add(&mut self.origins.moved, origin);
            }
            _ => add(&mut self.origins.named, origin),
        }
        Ok(())
    }

    /// `host` is `name`, `name:port` or a URL.
    pub fn allow(&mut self, host: &str) -> Result<(), Invalid> {
        if host.contains('*') {
            return Err(Invalid::new(format!("{host:?} is a pattern"), "name each host"));
        }
        let schemes: &[&str] = if host.contains("://") { &[""] } else { &["http://", "https://"] };
        for scheme in schemes {
            add(&mut self.origins.allowed, format!("{scheme}{host}").parse()?);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Origins, Invalid> {
        if let Some(base) =
            self.base.filter(|base| !self.origins.named.iter().any(|n| n.shares_origin_with(base.url())))
        {
            add(
                if self.base_override.is_some() { &mut self.origins.moved } else { &mut self.origins.named },
                base,
            );
        }
        if self.origins.named.is_empty() {
            return Err(Invalid::new("no host is named", "give the plan a `base`, or give --base"));
        }
        // A site that redirects from http to https is still the one that was named.
        let plain_http =
            self.origins.named.iter().filter(|target| target.url().port().is_none() && !target.is_secure());
        for secure in plain_http.filter_map(|target| format!("https://{}", target.authority()).parse().ok()) {
            add(&mut self.origins.allowed, secure);
        }
        let Origins { named, allowed, moved } = &mut self.origins;
        allowed.retain(|target| {
            !named.iter().chain(&*moved).any(|known| known.shares_origin_with(target.url()))
        });
        Ok(self.origins)
    }
}
