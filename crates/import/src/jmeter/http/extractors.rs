//! Extractors, with the implicit variables that JMeter creates for each, as a step's `extract`.

use indexmap::IndexMap;
use plimsoll_formats::plan::schema::{Extract, Located};
use plimsoll_model::plan::script::JsonStyle;

use super::search;
use crate::jmeter::dialects;
use crate::jmeter::eval::{Binding, Evaluator, Text, Variables};
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Extractor, Http, Samples, Search, Subject};

/// What one sampler's extractors extract.
#[derive(Default)]
pub(super) struct Extractions {
    /// By the variable's name in the plan.
    entries: IndexMap<String, Located<Extract>>,
    /// The names in JMeter.
    names: Vec<String>,
}

impl Extractions {
    pub fn finish(self) -> Option<IndexMap<String, Located<Extract>>> {
        Some(self.entries).filter(|entries| !entries.is_empty())
    }

    /// Whether a variable may be an extractor's own, or one of its implicit ones such as `id_g1`.
    pub fn may_assign(&self, variable: &str) -> bool {
        self.names.iter().any(|name| variable.starts_with(name))
    }

    pub fn add(&mut self, eval: &mut Evaluator, extractor: &Extractor, http: &Http) -> Result<(), Reason> {
        let name = eval.constant(&extractor.name)?.trim().to_owned();
        let source = self.source(eval, extractor, http)?;
        let mut search = search::with_target(eval, source, &extractor.search)?;
        let number = eval.number(&extractor.number)?.unwrap_or(0.0) as i64;
        let default = extractor.default.as_ref().map(|default| eval.constant(default)).transpose()?;
        let mut groups = Vec::new();
        match &extractor.search {
            Search::Regex { template, .. } => {
                search.value = Some(dialects::groups(&eval.constant(template)?)).filter(|it| it != "$1");
                groups = eval.variables.usage.groups_read(&name);
            }
            Search::Json(_) => search.style = vec![JsonStyle::Trimmed],
            _ => {}
        }
        let variables = &mut eval.variables;
        let also = |variables: &mut Variables, assign: fn(&mut Variables, &str) -> String| {
            groups
                .iter()
                .map(|group| (assign(variables, &format!("{name}_g{group}")), format!("${group}")))
                .collect()
        };

        // These two count their matches whichever one they take, and set the plain name as well as a list.
        let sets_both = matches!(extractor.search, Search::Json(_) | Search::Xpath(_));
        let has_list = if sets_both { variables.usage.read_as_list.contains(&name) } else { number < 0 };
        if has_list {
            let also = also(variables, Variables::assign_list);
            let all = Extract { also, pick: Some("all".into()), optional: true, ..search.clone() };
            self.entries.insert(variables.assign_list(&name), all.into());
        }
        if has_list && !sets_both {
            default
                .into_iter()
                .for_each(|default| variables.bind(&name, Binding::Dynamic(Text::literal(default))));
        } else if !has_list || variables.usage.read.contains(&name) {
            let also = also(variables, |variables, name| variables.assign(name, false));
            let pick = match number {
                0 => Some("random".into()),
                ..=1 => None,
                _ => Some(number.cast_unsigned().into()),
            };
            variables.locals.optional.extend(default.is_none().then(|| name.clone()));
            let one = Extract {
                also,
                pick,
                optional: default.is_none(),
                default: default.map(Into::into),
                ..search
            };
            self.entries.insert(variables.assign(&name, false), one.into());
        }
        self.names.push(name);
        Ok(())
    }

    /// An unescaped body is searched through a variable that holds the whole body.
    fn source(
        &mut self,
        eval: &mut Evaluator,
        extractor: &Extractor,
        http: &Http,
    ) -> Result<Extract, Reason> {
        let mut source = search::source(eval, &extractor.subject, extractor.samples, http)?;
        if extractor.subject == Subject::UnescapedBody {
            if extractor.samples != Samples::Main {
                return Err("only the main sample's body can be unescaped".to_owned());
            }
            let body = eval.variables.name("whole body".to_owned(), "body");
            source.in_ = Some(format!("${{html_decode({body})}}"));
            let whole =
                Extract { regex: Some("(?s).*".to_owned()), default: Some("".into()), ..Extract::default() };
            self.entries.insert(body, whole.into());
        }
        Ok(source)
    }
}
