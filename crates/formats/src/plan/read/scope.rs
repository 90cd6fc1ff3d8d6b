//! All that is needed to compile one value of a plan.

use plimsoll_model::Invalid;
use plimsoll_model::plan::template::Template;

use super::symbols::Symbols;
use super::template::{self, Escaping, PLAIN};
use crate::plan::context::Files;
use crate::plan::schema::Located;
use crate::yaml::Source;

pub(super) struct Scope<'a> {
    pub source: Source<'a>,
    pub symbols: Symbols<'a>,
    pub files: Files<'a>,
}

impl Scope<'_> {
    pub fn template(&self, text: &str, escaping: Escaping) -> Result<Template, Invalid> {
        template::compile(&self.symbols, text, escaping)
    }

    /// Text whose placeholders can all be filled in before the run.
    pub fn constant(&self, text: &str) -> Result<String, Invalid> {
        let template = self.template(text, PLAIN)?;
        let remedy =
            "use only `variables` and the environment here; a `set` step gives each user its own value";
        let fixed =
            template.fixed().ok_or_else(|| Invalid::new("this must be known before the run", remedy))?;
        Ok(String::from_utf8_lossy(fixed).into_owned())
    }

    /// Parses a constant, and adds its location to any error.
    pub fn setting<R>(
        &self,
        text: &Located<impl AsRef<str>>,
        parse: impl FnOnce(&str) -> Result<R, Invalid>,
    ) -> Result<R, Invalid> {
        self.source.at(text, |text| parse(&self.constant(text.as_ref())?))
    }

    pub fn optional_setting<R>(
        &self,
        text: &Option<Located<impl AsRef<str>>>,
        parse: impl FnOnce(&str) -> Result<R, Invalid>,
    ) -> Result<Option<R>, Invalid> {
        text.as_ref().map(|text| self.setting(text, parse)).transpose()
    }
}
