//! What is printed in a terminal. The text carries ANSI styles, which the caller strips where they do not belong.

use plimsoll_model::result::{Accounting, AnyResult, RunResult, Setup};

use crate::render::text as render;
use crate::render::tree;
pub use crate::render::tree::{Line, Role};
use crate::view;
pub use crate::view::progress::{scenario, trial};
pub use crate::view::traffic::traffic_notes;

/// The requests and the load of a run, printed before it starts.
pub fn heading(setup: &Setup) -> String {
    render::heading(&view::heading::of_run(setup))
}

/// The requests and the goal of a study, printed before it starts.
pub fn study_heading(setup: &Setup, goal: &str) -> String {
    render::heading(&view::heading::of_study(setup, goal))
}

/// The same for a search of each of a plan's scenarios.
pub fn each_heading(plan: &str, scenarios: usize, goal: &str) -> String {
    render::heading(&[view::capacity_each::title(plan, scenarios), goal.to_owned()])
}

/// What a command prints at its end. It has a heading only if the command printed none at its start.
pub fn summary(result: &AnyResult) -> String {
    let document = view::document(result, None);
    match result {
        AnyResult::Run(_) | AnyResult::Capacity(_) | AnyResult::CapacityEach(_) | AnyResult::Sweep(_) => {
            render::body(&document)
        }
        AnyResult::Traffic(_) => render::whole(&document),
        _ if document.heading.is_empty() => render::body(&document),
        // The blank line separates it from progress lines, or from the watched tool's output.
        AnyResult::Compare(_) | AnyResult::Watch(_) => format!("\n{}", render::whole(&document)),
    }
}

/// The heading and the summary of a saved result.
pub fn saved(result: &AnyResult) -> String {
    render::whole(&view::document(result, None))
}

/// What follows a [classic](crate::classic) report: the metrics that it lacks, and the verdict.
pub fn aside(result: &RunResult) -> String {
    format!("\n{}", render::whole(&view::run::after_classic_report(result)))
}

/// Where the requests are, as a tree with as many tiers as fit. It is empty if none does, and has no ANSI styles.
pub fn accounting(accounting: &Accounting, width: usize, height: usize) -> Vec<Line> {
    let Some(diagram) = view::accounting::diagram(accounting) else { return Vec::new() };
    let mut trees =
        (1..=diagram.tier_count().min(height)).rev().map(|tiers| tree::lines(&diagram, width, tiers));
    trees.find(|lines| lines.len() <= height).unwrap_or_default()
}
