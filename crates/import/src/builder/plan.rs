//! The whole plan, and the YAML that is written from it.

use std::collections::HashSet;

use plimsoll_formats::plan::{Document, Written, schema};
use plimsoll_model::{Invalid, show};

use super::request::Request;
use super::step::{Scenario, Step, comments_in};
use super::{environment, layout};
use crate::remarks::{self, Remark, Remarks, Severity};
use crate::sources::Sources;

const ASSET_EXTENSIONS: [&str; 14] =
    ["css", "js", "mjs", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "woff", "woff2", "ttf", "eot"];

#[derive(Debug, Clone)]
pub struct Translation {
    /// In YAML.
    pub plan: String,
    /// For each line of the plan, where in the imported file it came from.
    pub places: Vec<String>,
    pub remarks: Vec<Remark>,
}

#[derive(Default)]
pub(crate) struct PlanBuilder {
    /// The top-level keys, except those that come from the scenarios.
    pub plan: schema::Plan,
    /// Lines for the comment at the top.
    pub comments: Vec<String>,
    pub scenarios: Vec<Scenario>,
    /// The environment variables that the importer read, with their values.
    pub environment: Vec<(String, String)>,
}

impl PlanBuilder {
    /// A plan with one scenario.
    pub fn of_steps(place: &str, plan: schema::Plan, once: Vec<Step>, steps: Vec<Step>) -> Self {
        let scenario =
            Scenario { name: "main".to_owned(), place: place.to_owned(), once, steps, ..Scenario::default() };
        Self { plan, scenarios: vec![scenario], ..Self::default() }
    }

    pub fn finish(
        mut self,
        name: &str,
        sources: Sources,
        mut remarks: Remarks,
    ) -> Result<Translation, Invalid> {
        let requests: Vec<_> = self.scenarios.iter_mut().flat_map(Scenario::requests).collect();
        warn_of_duplicate_assets(&requests, sources.page, &mut remarks);
        if requests.is_empty() {
            remarks.fatal(name, "it has no HTTP request that can be sent", "add one, or enable one");
        }
        tracing::debug!(name, requests = requests.len(), remarks = remarks.0.len(), "translated");
        let header = self.header(name, &remarks);
        let mut document =
            Document::new(&layout::lay_out(self.plan, self.scenarios)).map_err(|invalid| invalid.at(name))?;
        environment::restore(&mut document, &self.environment);
        let Written { text, line_sources } = document.write(&header, name);
        Ok(Translation { plan: text, places: line_sources, remarks: remarks.0.into_iter().collect() })
    }

    /// The comment at the top. It has each remark that no comment among the steps already gives.
    fn header(&self, name: &str, remarks: &Remarks) -> Vec<String> {
        let steps = self.scenarios.iter().flat_map(|scenario| [&scenario.once, &scenario.steps]);
        let comments =
            steps.flat_map(|steps| comments_in(steps)).chain(self.comments.iter().map(String::as_str));
        let marked: HashSet<&str> = comments.filter_map(remarks::place_left_out).collect();
        let unmarked = remarks
            .0
            .iter()
            .filter(|remark| remark.severity != Severity::Unsupported || !marked.contains(&remark.place[..]));
        let title = format!(
            "Imported from {name}. The files that it names are relative to the folder that it is saved in."
        );
        [title]
            .into_iter()
            .chain(self.comments.iter().cloned())
            .chain(unmarked.map(ToString::to_string))
            .collect()
    }
}

fn warn_of_duplicate_assets(requests: &[&mut Request], all_are_pages: bool, remarks: &mut Remarks) {
    let is_asset = |path: &str| {
        let file = path.split(['?', ';']).next().unwrap_or_default().to_ascii_lowercase();
        file.rsplit_once('.').is_some_and(|(_, extension)| ASSET_EXTENSIONS.contains(&extension))
    };
    let finds_assets = |request: &Request| {
        (request.page || all_are_pages) && request.assets.is_empty() && !is_asset(&request.path)
    };
    let assets: Vec<_> =
        requests.iter().filter(|request| request.method == "GET" && is_asset(&request.path)).collect();
    if let Some(first) = assets.first().filter(|_| requests.iter().any(|request| finds_assets(request))) {
        let count = show::counted(assets.len() as u64, "step");
        let path = first.path.split('?').next().unwrap_or_default();
        let cause = format!(
            "assets may be fetched twice: pages retrieve their embedded resources, and there are steps for assets too \
             ({count}, such as {path}); drop those steps, or turn embedded resources off"
        );
        remarks.warn(&first.place, cause);
    }
}
