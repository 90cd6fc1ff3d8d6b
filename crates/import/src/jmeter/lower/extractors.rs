//! Extractors, and the variables that JMeter makes for each besides the one that it names.

use super::text::Text;
use super::variables::Binding;
use super::{Gap, Lowering};
use crate::draft::Map;
use crate::jmeter::dialects;
use crate::jmeter::tree::{Extractor, Http, Samples, Search, Subject};

impl Lowering<'_> {
    /// Adds to a step's `extract`. Returns the name of the extractor's variable.
    pub(super) fn extractor(
        &mut self,
        extractor: &Extractor,
        http: &Http,
        extract: &mut Map,
    ) -> Result<String, Gap> {
        let name = self.constant(&extractor.name)?.trim().to_owned();
        let mut finder = self.subject(&extractor.subject, extractor.samples, http)?;
        if extractor.subject == Subject::UnescapedBody {
            if extractor.samples != Samples::Main {
                return Err("only the main sample's body can be unescaped".to_owned());
            }
            let body = self.name_for("whole body".to_owned(), "body");
            extract.set(&body, Map::default().with("regex", "(?s).*").with("default", ""));
            finder.set("in", format!("${{html_decode({body})}}"));
        }
        let mut finder = self.search(finder, &extractor.search)?;
        let number = self.number(&extractor.number)?.unwrap_or(0.0) as i64;
        let default = extractor.default.as_ref().map(|default| self.constant(default)).transpose()?;
        match &extractor.search {
            Search::Regex { template, .. } => {
                finder = finder.with_any(
                    "value",
                    Some(dialects::groups(&self.constant(template)?)).filter(|form| form != "$1"),
                );
            }
            Search::Json(_) => finder.set("style", vec!["trimmed"]),
            _ => {}
        }
        // These two count their matches whichever they take, and have the plain name as well as a list.
        let makes_both = matches!(extractor.search, Search::Json(_) | Search::Xpath(_));
        let key = (self.index, name.clone());
        let has_list = if makes_both { self.learned.wanted_lists.contains(&key) } else { number < 0 };
        if has_list {
            let also = self.groups(&name, &extractor.search, Self::assign_list);
            let all = finder.clone().with_any("also", Some(also)).with("pick", "all").with("optional", true);
            extract.set(&self.assign_list(&name), all);
        }
        if number < 0 && !makes_both {
            self.bindings
                .extend(default.map(|default| (name.clone(), Binding::Changing(Text::plain(default)))));
        } else if !has_list || self.learned.wanted.contains(&key) {
            let also = self.groups(&name, &extractor.search, |lowering, name| lowering.assign(name, false));
            self.group.optional.extend(default.is_none().then(|| name.clone()));
            let one = match number {
                0 => finder.with("pick", "random"),
                ..=1 => finder,
                _ => finder.with("pick", number as u64),
            };
            let one =
                one.with_any("also", Some(also)).with_any("optional", default.is_none().then_some(true));
            extract.set(&self.assign(&name, false), one.with_any("default", default));
        }
        Ok(name)
    }

    /// The `also` of a regular expression, for each variable like `name_g2` that the file reads.
    fn groups(&mut self, name: &str, search: &Search, assign: fn(&mut Self, &str) -> String) -> Map {
        let start = format!("{name}_g");
        let known = self.learned.wanted.range((self.index, start.clone())..);
        let known = known.take_while(|(index, name)| *index == self.index && name.starts_with(&start));
        let groups: Vec<u32> = known.filter_map(|(_, name)| name[start.len()..].parse().ok()).collect();
        let groups = groups.into_iter().filter(|_| matches!(search, Search::Regex { .. }));
        groups.map(|group| (assign(self, &format!("{start}{group}")), format!("${group}"))).collect()
    }
}
