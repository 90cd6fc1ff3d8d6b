//! Lays out the live view for a terminal of any size.

mod charts;
mod header;
mod panels;
mod style;

use plimsoll_model::show::printable;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Stylize as _;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget as _, Wrap};

use super::state::State;

const CHART_HEIGHTS: std::ops::RangeInclusive<u16> = 5..=16;

pub(super) fn frame(state: &State, width: u16, height: u16) -> Buffer {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    let whole = buffer.area.inner(Margin::new(1, 0));
    if height < 8 || width < 30 {
        Paragraph::new(printable(&state.plain_line())).wrap(Wrap { trim: true }).render(whole, &mut buffer);
        return buffer;
    }
    let width = usize::from(whole.width);
    let head = header::lines(state, width);
    let room = usize::from(height).saturating_sub(head.len() + 1);
    let min_chart = if height >= 20 { usize::from(*CHART_HEIGHTS.start()) + 1 } else { 0 };
    let panels = panels::all(state, width, room - min_chart);
    let chart = (room.saturating_sub(panels::rows(&panels) + 1) as u16).min(*CHART_HEIGHTS.end());

    let mut y = 0;
    let mut next = |rows: u16| {
        y += rows;
        Rect { y: y - rows, height: rows, ..whole }.intersection(whole)
    };
    head.into_iter().for_each(|line| line.render(next(1), &mut buffer));
    if CHART_HEIGHTS.contains(&chart) {
        next(1);
        charts::render(state, next(chart), &mut buffer);
    }
    for panel in panels.into_iter().filter(|panel| !panel.is_empty()) {
        next(1);
        panel.into_iter().for_each(|line| line.render(next(1), &mut buffer));
    }
    let footer = Rect { y: height - 1, height: 1, ..whole };
    Line::from("Ctrl-C stops the test and keeps the result so far".dim())
        .right_aligned()
        .render(footer, &mut buffer);
    buffer
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{
        Accounting, Call, ErrorKind, Finding, FindingId, Node, Place, PlaceKind, Requests, Second, Worker,
    };

    use super::*;

    fn busy_state() -> State {
        let hostile = "\x1b[2J漢字".repeat(20);
        let mut state = State { subject: hostile.clone(), duration_seconds: Some(300.0), ..State::default() };
        for at in 0..200 {
            let (p50_ms, generator_cpu) = (Some(2.0), Some(0.25));
            state.tail.next_ms = Some(9.0);
            let second = Second {
                at: at.into(),
                seconds: 1.0,
                ok: 1_234,
                failed: 5,
                p50_ms,
                generator_cpu,
                ..Second::default()
            };
            state.add(&second, &Requests { failed: 1_000, ..Requests::default() });
        }
        state.tiers = vec![("php-fpm".to_owned(), 1.8), (hostile.clone(), 0.0)];
        state.errors.insert(ErrorKind::Protocol, 1_000);
        state.first_errors.insert(ErrorKind::Protocol, hostile.clone());
        let (evidence, advice) = (hostile.clone(), String::new());
        state.findings.push(Finding {
            id: FindingId::WorkerPool,
            subject: None,
            confirmed: false,
            evidence,
            advice,
        });
        state.workers =
            vec![Worker { name: hostile.clone(), clock_offset_ms: Some(-3.0), ..Worker::default() }; 40];
        let node = |name: &str, kind, requests, is_limit| {
            let places = vec![Place { kind, requests, is_limit }];
            Node { name: name.to_owned(), is_watched: true, places, ..Node::default() }
        };
        state.accounting = Some(Accounting {
            in_flight: 16.0,
            per_second: Some(1_234.0),
            nodes: vec![
                node(&hostile, PlaceKind::Cpu, 1.0, false),
                node("php-fpm", PlaceKind::Queue, 15.0, true),
            ],
            calls: vec![Call { from: 0, to: 1, requests: 15.0, ..Call::default() }],
            ..Accounting::default()
        });
        state.lines = vec![hostile; 30];
        state
    }

    fn text(state: &State, width: u16, height: u16) -> String {
        frame(state, width, height).content.iter().map(|cell| cell.symbol()).collect()
    }

    #[test]
    fn a_usual_terminal_shows_every_part() {
        let shown = text(&busy_state(), 80, 24);
        for expected in [
            "1,234",
            "ok req/s",
            "9 ms",
            "3:20 of 5:00",
            "1,000 × protocol",
            "php-fpm",
            "180%",
            "worker-pool",
        ] {
            assert!(shown.contains(expected), "{expected} is not in {shown}");
        }
    }

    #[test]
    fn the_stack_is_shown_where_it_displaces_nothing() {
        let has_stack = |state: &State, height| text(state, 80, height).contains("15 in its queue ◀ limit");
        assert!(!has_stack(&busy_state(), 24) && has_stack(&busy_state(), 40));
        let usual = State { workers: Vec::new(), lines: Vec::new(), errors: [].into(), ..busy_state() };
        assert!(has_stack(&usual, 24), "{}", text(&usual, 80, 24));
    }

    #[test]
    fn the_percentile_that_is_required_is_the_one_shown() {
        let mut state = busy_state();
        state.tail.follow(&["errors<1%", "p50<5ms", "p95<300ms"].map(|text| text.parse().unwrap()));
        for shown in [text(&state, 80, 24), state.plain_line()] {
            assert!(shown.contains("p95") && !shown.contains("p99"), "{shown}");
        }
    }

    #[test]
    fn any_size_works_and_no_text_controls_the_terminal() {
        for state in [State::default(), busy_state()] {
            for width in [0, 1, 2, 29, 30, 31, 50, 71, 72, 200] {
                for height in (0..26).chain([60]) {
                    assert!(!text(&state, width, height).contains(char::is_control));
                }
            }
        }
    }
}
