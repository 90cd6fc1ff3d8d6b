//! The title, the progress bar and the metrics of the last second.

use plimsoll_model::result::Second;
use plimsoll_model::show;
use ratatui::style::{Color, Stylize as _};
use ratatui::text::{Line, Span};

use super::style::{FAILURE, MEDIAN, RATE, TAIL, bar, fit};
use crate::live::state::State;

pub fn lines(state: &State, width: usize) -> Vec<Line<'static>> {
    let progress = Line::from_iter(bar(state.done.unwrap_or(0.0), width, RATE));
    [vec![title(state, width), progress, Line::default()], metrics(state, width)].concat()
}

fn title(state: &State, width: usize) -> Line<'static> {
    let status = [&*state.status, &*state.time_left].into_iter().filter(|part| !part.is_empty());
    let status = fit(&status.collect::<Vec<_>>().join("   "), width * 2 / 3);
    let room = width.saturating_sub(Span::raw(&status).width() + 10);
    let subject = fit(&state.subject, room.saturating_sub(2));
    let gap = " ".repeat(room.saturating_sub(Span::raw(&subject).width()));
    Line::from_iter(["plimsoll  ".fg(RATE).bold(), subject.into(), gap.into(), status.bold()])
}

/// The last second's metrics, with their names below them.
fn metrics(state: &State, width: usize) -> Vec<Line<'static>> {
    let of = |value: &dyn Fn(&Second) -> Option<String>| {
        state.seconds.back().and_then(value).unwrap_or("–".to_owned())
    };
    let (failed, tail) = (state.requests.failed, state.tail.statistic.to_string());
    let all = [
        (of(&|second| Some(show::number(second.ok as f64 / second.seconds))), "ok req/s", RATE),
        (of(&|second| second.p50_ms.map(show::millis)), "p50", MEDIAN),
        (of(&|_| state.tail.last()), &tail, TAIL),
        (show::count(failed), "failed", if failed > 0 { FAILURE } else { Color::Reset }),
        (of(&|second| Some(show::count(second.in_flight + second.backlog))), "waiting", Color::Reset),
        (show::count(state.requests.sent), "sent", Color::Reset),
    ];
    let shown = &all[..(width / 11).clamp(1, all.len())];
    let column = (width / shown.len()).min(18);
    vec![
        Line::from_iter(shown.iter().map(|(value, _, colour)| format!("{value:column$}").fg(*colour).bold())),
        Line::from_iter(shown.iter().map(|(_, name, _)| format!("{name:column$}").dim())),
    ]
}
