//! Where a plan's requests go, and where they may be led.

use plimsoll_model::plan::script::Origins;
use plimsoll_model::plan::template::{Part, Template, Value};
use plimsoll_model::plan::{Table, Target};
use plimsoll_model::{Invalid, secrets};

const MOST_ORIGINS_IN_DATA: usize = 1_000;

/// Gathers the origins that steps name, while making each step's URL whole.
#[derive(Default)]
pub(super) struct Addresser {
    /// What a path is added to.
    base: Option<Target>,
    /// The origin that stands in for every other.
    instead: Option<Target>,
    origins: Origins,
}

fn add(list: &mut Vec<Target>, target: Target) {
    if !list.iter().any(|known| known.shares_origin_with(target.url())) {
        list.push(target);
    }
}

/// How much of the text is a scheme and a host.
fn length_of_origin(url: &str) -> Option<usize> {
    let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '?', '#']))?;
    Some(scheme.len() + 3 + rest.find(['/', '?', '#']).unwrap_or(rest.len()))
}

fn without_last_slash(target: &Target) -> &str {
    target.url().as_str().trim_end_matches('/')
}

impl Addresser {
    pub fn new(base: Option<Target>, instead: Option<Target>) -> Result<Self, Invalid> {
        if [&base, &instead].into_iter().flatten().any(|target| target.url().query().is_some()) {
            return Err(Invalid::new("a base cannot have a query", "put it in the steps"));
        }
        let mut origins = Origins::default();
        origins.named.extend(instead.clone());
        Ok(Self { base, instead, origins })
    }

    /// As [`Self::complete`], where the cells of the table of this index may name the host.
    pub fn complete_from(
        &mut self,
        url: &mut Template,
        table: Option<(usize, &Table)>,
    ) -> Result<(), Invalid> {
        let beginning = String::from_utf8_lossy(url.beginning()).into_owned();
        let is_open = length_of_origin(&beginning).unwrap_or(0) == beginning.len();
        let Some((index, table)) = table.filter(|_| is_open) else { return self.complete(url) };
        for row in 0..table.rows() {
            let filled = url.parts().iter().map_while(|part| match part {
                Part::Bytes(bytes) => str::from_utf8(bytes).ok(),
                Part::Slot(Value::Cell { table: read, column }, _) if *read == index => {
                    Some(table.cell(row, *column))
                }
                Part::Slot(..) => None,
            });
            let filled: String = filled.collect();
            if let Some(length) = length_of_origin(&filled) {
                let place = || format!("row {} of the data {}", row + 1, table.name);
                let origin = filled[..length].parse().map_err(|invalid: Invalid| invalid.at(place()))?;
                let Origins { named, moved, .. } = &mut self.origins;
                add(if self.instead.is_some() { moved } else { named }, origin);
                if named.len().max(moved.len()) > MOST_ORIGINS_IN_DATA {
                    return Err(
                        Invalid::new("the data names too many hosts", "the limit is 1,000").at(place())
                    );
                }
            }
        }
        Ok(())
    }

    /// Makes the URL absolute, unless it begins with a slot, and takes note of its origin.
    pub fn complete(&mut self, url: &mut Template) -> Result<(), Invalid> {
        let beginning = String::from_utf8_lossy(url.beginning()).into_owned();
        if url.parts().is_empty() || url.to_string().contains(['\r', '\n', '\t']) {
            return Err(Invalid::new(
                "the URL is empty, or holds a line break or a tab",
                "give a path such as /",
            ));
        }
        if beginning.is_empty() {
            return Ok(());
        }
        let Some(length) = length_of_origin(&beginning) else {
            let base = self.base.as_ref().or(self.instead.as_ref()).ok_or_else(|| {
                let cause = format!("{:?} has no host", secrets::mask_url(&url.to_string()));
                Invalid::new(cause, "give the plan a `base`, give --base, or begin it with http://")
            })?;
            let prefix =
                format!("{}{}", without_last_slash(base), if beginning.starts_with('/') { "" } else { "/" });
            url.rebase(0, &prefix, format!("{prefix}{url}"));
            return self.complete(url);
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
        match &self.instead {
            Some(instead) if !instead.shares_origin_with(origin.url()) => {
                let written = url.to_string();
                let rest = &written[length_of_origin(&written).unwrap_or(0)..];
                let prefix = without_last_slash(instead);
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
            add(if self.instead.is_some() { &mut self.origins.moved } else { &mut self.origins.named }, base);
        }
        if self.origins.named.is_empty() {
            return Err(Invalid::new("no host is named", "give the plan a `base`, or give --base"));
        }
        // A site that moves its visitors from http to https is still the one that was named.
        let usual =
            self.origins.named.iter().filter(|target| target.url().port().is_none() && !target.is_secure());
        for twin in usual.filter_map(|target| format!("https://{}", target.authority()).parse().ok()) {
            add(&mut self.origins.allowed, twin);
        }
        let Origins { named, allowed, moved } = &mut self.origins;
        allowed.retain(|target| {
            !named.iter().chain(&*moved).any(|known| known.shares_origin_with(target.url()))
        });
        Ok(self.origins)
    }
}
