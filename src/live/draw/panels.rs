//! The text below the charts: errors, CPU, the stack, workers, trials and findings.

use plimsoll_model::result::Worker;
use plimsoll_model::show::{self, printable};
use plimsoll_report::text::{self, Role};
use plimsoll_report::{clock_offset, unhealthy_first};
use ratatui::style::{Color, Stylize as _};
use ratatui::text::{Line, Span};

use super::style::{FAILURE, RATE, TAIL, bar, fit};
use crate::live::state::State;

/// The width of the column of headings.
const GUTTER: usize = 11;
/// In fewer columns, the numbers of the stack's tree would be cut off.
const MIN_TREE_WIDTH: usize = 36;

/// The panels, in at most `room` rows. They are first made brief, and only then cut. The tree of the stack takes the
/// rows that the brief ones leave.
pub fn all(state: &State, width: usize, room: usize) -> [Vec<Line<'static>>; 6] {
    let build = |brief, stack| {
        [
            errors(state, width),
            cpu(state, width, brief),
            stack,
            workers(state, width, brief),
            trials(state, width, brief),
            findings(state, width, brief),
        ]
    };
    let stack = stack(state, width, room.saturating_sub(rows(&build(true, Vec::new())) + 1));
    let full = Some(build(false, stack.clone())).filter(|panels| rows(panels) + 4 <= room);
    let mut panels = full.unwrap_or_else(|| build(true, stack));
    while rows(&panels) > room {
        let Some(longest) = panels.iter_mut().max_by_key(|panel| panel.len()) else { break };
        longest.pop();
    }
    panels
}

/// With a gap above each panel.
pub fn rows(panels: &[Vec<Line>]) -> usize {
    panels.iter().filter(|panel| !panel.is_empty()).map(|panel| panel.len() + 1).sum()
}

/// Lines with a heading to their left.
fn panel(heading: &str, lines: impl IntoIterator<Item = Line<'static>>) -> Vec<Line<'static>> {
    let mut heading = heading;
    let headed = |line: Line<'static>| {
        Line::from_iter(
            [format!("{:GUTTER$}", std::mem::take(&mut heading)).bold()].into_iter().chain(line.spans),
        )
    };
    lines.into_iter().map(headed).collect()
}

fn errors(state: &State, width: usize) -> Vec<Line<'static>> {
    let line = |(kind, count): (_, &u64)| {
        let counted = format!("{} × {kind}  ", show::count(*count));
        let example = state.first_errors.get(kind).map_or("", String::as_str);
        let example = fit(example, width.saturating_sub(GUTTER + counted.chars().count()));
        Line::from_iter([counted.fg(FAILURE), example.dim()])
    };
    panel("Errors", state.errors.iter().map(line))
}

fn cpu(state: &State, width: usize, brief: bool) -> Vec<Line<'static>> {
    // A busy server is the goal; a busy generator, or other work, is a warning.
    let own = state.seconds.back().and_then(|second| second.generator_cpu);
    let own = own.map(|cores| ("plimsoll", cores, if cores >= 0.9 { FAILURE } else { Color::Green }));
    let other = state.other_cores.filter(|cores| *cores >= 0.25).map(|cores| ("other work", cores, TAIL));
    let tiers = state.tiers.iter().map(|(name, cores)| (&**name, *cores, Color::Green));
    let rows: Vec<(&str, f64, Color)> = own.into_iter().chain(tiers).chain(other).collect();
    if brief {
        let each = rows.iter().map(|(name, cores, colour)| {
            [fit(name, 16).into(), format!(" {:.0}%   ", cores * 100.0).fg(*colour)]
        });
        // A number that is cut off would be misread.
        let mut used = GUTTER;
        let fitting = each.take_while(|spans: &[Span; 2]| {
            used += spans[0].width() + spans[1].width();
            used <= width + 3
        });
        let each = fitting.flatten();
        return panel("CPU", (!rows.is_empty()).then(|| Line::from_iter(each)));
    }
    let names = rows.iter().map(|(name, ..)| name.chars().count()).max().unwrap_or(0).min(width / 3);
    let scale = rows.iter().map(|(_, cores, _)| (cores - 0.05).ceil()).fold(1.0, f64::max);
    let line = |(name, cores, colour): &(&str, f64, Color)| {
        let label = format!("{:names$} {:>4.0}%  ", fit(name, names), cores * 100.0);
        let length = width.saturating_sub(GUTTER + names + 8).min(50);
        Line::from_iter([label.into()].into_iter().chain(bar(cores / scale, length, *colour)))
    };
    panel("CPU", rows.iter().map(line))
}

/// Its first line is its heading.
fn stack(state: &State, width: usize, height: usize) -> Vec<Line<'static>> {
    let Some(accounting) = state.accounting.as_ref().filter(|_| width >= MIN_TREE_WIDTH) else {
        return Vec::new();
    };
    let span = |(role, text): (Role, String)| match role {
        Role::Plain => text.into(),
        Role::Heading => text.bold(),
        Role::Branch => text.dim(),
        Role::Bar => text.fg(RATE),
        Role::Limit => text.fg(TAIL).bold(),
    };
    let lines = text::accounting(accounting, width, height);
    lines.into_iter().map(|line| Line::from_iter(line.into_iter().map(span))).collect()
}

fn workers(state: &State, width: usize, brief: bool) -> Vec<Line<'static>> {
    let room = if brief { 2 } else { 8 };
    let mut shown = unhealthy_first(&state.workers, room);
    shown.truncate(room);
    let names = shown.iter().map(|worker| worker.name.chars().count()).max().unwrap_or(0).min(width / 3);
    let line = |worker: &&Worker| {
        let metrics = [
            Some(format!("{:>9} sent", show::count(worker.sent))),
            worker.busiest_thread_cpu.map(|cpu| format!("CPU {:>3.0}%", cpu * 100.0)),
            clock_offset(worker).map(|offset| format!("clock {offset}")),
        ];
        let colour = if worker.health() == Worker::HEALTHY { Color::Green } else { FAILURE };
        Line::from_iter([
            format!("{:names$}  ", fit(&worker.name, names)).into(),
            format!("{:7}", worker.health()).fg(colour),
            Vec::from_iter(metrics.into_iter().flatten()).join("   ").into(),
        ])
    };
    let unhealthy = state.workers.iter().filter(|worker| worker.health() != Worker::HEALTHY).count();
    let all = format!("{} in total, {unhealthy} not ok", state.workers.len());
    let all = (state.workers.len() > shown.len()).then(|| Line::from(all.dim()));
    panel("Workers", all.into_iter().chain(shown.iter().map(line)))
}

/// The newest first, since a panel is cut from its end.
fn trials(state: &State, width: usize, brief: bool) -> Vec<Line<'static>> {
    let line = |(age, text): (usize, &String)| {
        let text = Span::from(fit(text, width - GUTTER));
        Line::from(if age == 0 { text } else { text.dim() })
    };
    panel("Finished", state.lines.iter().rev().take(if brief { 4 } else { 8 }).enumerate().map(line))
}

fn findings(state: &State, width: usize, brief: bool) -> Vec<Line<'static>> {
    let names = state.findings.iter().map(|finding| finding.id.to_string().len()).max().unwrap_or(0) + 2;
    let room = width.saturating_sub(GUTTER + names).max(1);
    let lines = state.findings.iter().flat_map(|finding| {
        let (mut name, colour) =
            (finding.id.to_string(), if finding.id.is_about_trust() { TAIL } else { RATE });
        let evidence = if brief { fit(&finding.evidence, room) } else { printable(&finding.evidence) };
        let line = |text: &std::borrow::Cow<str>| {
            Line::from_iter([
                format!("{:names$}", std::mem::take(&mut name)).fg(colour),
                text.to_string().into(),
            ])
        };
        textwrap::wrap(&evidence, room).iter().map(line).collect::<Vec<_>>()
    });
    panel(if state.is_study { "Last trial" } else { "Findings" }, lines)
}
