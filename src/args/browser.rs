//! How virtual users imitate a browser: assets, redirects, cookies, and where those may lead.

use clap::{Args, ValueEnum};
use plimsoll_formats::plan::Overrides;
use plimsoll_model::plan::script::Visitors;
use plimsoll_model::plan::{Header, Target};
use plimsoll_model::{Invalid, secrets};

#[derive(Args)]
#[command(next_help_heading = "Virtual users")]
pub struct BrowserArgs {
    /// Fetch the page and its assets as a browser would. In a plan, do so for every `get`
    #[arg(long)]
    page: bool,

    /// Follow a URL's redirects, as plans and pages always do
    #[arg(short = 'L', long, visible_alias = "location")]
    follow: bool,

    /// What a virtual user keeps from one iteration to the next [default: uncached]
    #[arg(long, value_enum)]
    visitors: Option<VisitorKind>,

    /// Keep the cookies that the server sets [default: in plans, and with --page, --follow or a Cookie header]
    #[arg(long, conflicts_with = "no_cookies")]
    cookies: bool,

    /// Ignore the cookies that the server sets
    #[arg(long)]
    no_cookies: bool,

    /// Send all of a plan's requests to this origin instead of their own
    // Checked later: clap's own errors repeat the value, which may be a credential.
    #[arg(long, value_name = "URL")]
    base: Option<String>,

    /// Also follow redirects to this host, and fetch assets from it; repeatable
    #[arg(long = "allow-host", value_name = "HOST[:PORT]")]
    hosts: Vec<String>,

    /// Set the variable ${NAME}; repeatable
    #[arg(long = "var", value_name = "NAME=VALUE")]
    variables: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum VisitorKind {
    /// Connections and cookies, with an empty cache
    Uncached,
    /// Nothing: new connections, no cookies, an empty cache
    New,
    /// Connections, cookies and cache
    Returning,
}

/// The values of a repeatable option of `NAME=VALUE`. Any of them may be a secret.
pub fn pairs(option: &str, written: &[String]) -> Result<Vec<(String, String)>, Invalid> {
    let pair = |text: &String| text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    let all: Option<_> = written.iter().map(pair).collect();
    let all: Vec<_> =
        all.ok_or_else(|| Invalid::new("it has no =", "write it like name=value").at(option))?;
    all.iter().for_each(|(name, value)| secrets::register_named(name, value, &format!("${{{name}}}")));
    Ok(all)
}

impl BrowserArgs {
    /// Whether they ask for more than sending the same bytes again and again.
    pub fn needs_script(&self) -> bool {
        self.page
            || self.follow
            || self.visitors.is_some()
            || self.base.is_some()
            || !self.hosts.is_empty()
            || !self.variables.is_empty()
    }

    pub fn overrides(&self, headers: Vec<Header>) -> Result<Overrides, Invalid> {
        let base =
            self.base.as_ref().map(|base| base.parse::<Target>().map_err(|invalid| invalid.at("--base")));
        Ok(Overrides {
            base: base.transpose()?,
            headers,
            variables: pairs("--var", &self.variables)?,
            hosts: self.hosts.clone(),
            visitors: self.visitors.map(|kind| match kind {
                VisitorKind::Uncached => Visitors::Uncached,
                VisitorKind::New => Visitors::New,
                VisitorKind::Returning => Visitors::Returning,
            }),
            cookies: (self.cookies || self.no_cookies).then_some(self.cookies),
            page: self.page,
            follow: self.follow,
        })
    }
}
