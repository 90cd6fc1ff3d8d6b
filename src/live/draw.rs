//! The board as a picture of any size. It uses the terminal's own colours, so that it suits any theme.

use plimsoll_model::result::{Second, Worker};
use plimsoll_model::show::{self, printable};
use plimsoll_report::workers::{clock_offset, worth_showing};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Color, Stylize as _};
use ratatui::symbols::Marker;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Paragraph, Widget as _, Wrap};

use super::board::{Board, WINDOW, clock};

const RATE: Color = Color::Cyan;
const MEDIAN: Color = Color::Magenta;
const TAIL: Color = Color::Yellow;
const FAILURE: Color = Color::Red;
/// The column of the parts' headings.
const GUTTER: usize = 11;
/// Below this width, the charts do not stand side by side.
const TWO_COLUMNS: u16 = 70;
const CHART_HEIGHTS: std::ops::RangeInclusive<u16> = 5..=16;
/// A lower chart has no time axis.
const FULL_CHART: u16 = 9;

pub(super) fn picture(board: &Board, width: u16, height: u16) -> Buffer {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    let whole = buffer.area.inner(Margin::new(1, 0));
    if height < 8 || width < 30 {
        Paragraph::new(printable(&board.plain_line())).wrap(Wrap { trim: true }).render(whole, &mut buffer);
        return buffer;
    }
    let width = usize::from(whole.width);
    let head =
        [vec![title(board, width), progress(board, width), Line::default()], figures(board, width)].concat();
    let room = usize::from(height).saturating_sub(head.len() + 1);
    let least_chart = if height >= 20 { usize::from(*CHART_HEIGHTS.start()) + 1 } else { 0 };
    let parts = words(board, width, room - least_chart);
    let chart = (room.saturating_sub(rows(&parts) + 1) as u16).min(*CHART_HEIGHTS.end());

    let mut y = 0;
    let mut next = |rows: u16| {
        y += rows;
        Rect { y: y - rows, height: rows, ..whole }.intersection(whole)
    };
    head.into_iter().for_each(|line| line.render(next(1), &mut buffer));
    if CHART_HEIGHTS.contains(&chart) {
        next(1);
        charts(board, next(chart), &mut buffer);
    }
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        next(1);
        part.into_iter().for_each(|line| line.render(next(1), &mut buffer));
    }
    let foot = Rect { y: height - 1, height: 1, ..whole };
    Line::from("Ctrl-C stops, and keeps the result so far".dim()).right_aligned().render(foot, &mut buffer);
    buffer
}

/// What stands below the charts, in at most `room` rows. Each part is first made brief, and only then cut.
fn words(board: &Board, width: usize, room: usize) -> [Vec<Line<'static>>; 5] {
    let all = |brief| {
        [
            errors(board, width),
            cpu(board, width, brief),
            workers(board, width, brief),
            trials(board, width, brief),
            findings(board, width, brief),
        ]
    };
    let mut parts = Some(all(false)).filter(|parts| rows(parts) + 4 <= room).unwrap_or_else(|| all(true));
    while rows(&parts) > room {
        let Some(longest) = parts.iter_mut().max_by_key(|part| part.len()) else { break };
        longest.pop();
    }
    parts
}

/// With a gap above each part.
fn rows(parts: &[Vec<Line>]) -> usize {
    parts.iter().filter(|part| !part.is_empty()).map(|part| part.len() + 1).sum()
}

/// Foreign text, cut to a width.
fn fitted(text: &str, width: usize) -> String {
    let mut text = printable(text);
    if Span::raw(&text).width() > width {
        text = text.chars().take(width).collect();
        while Span::raw(&text).width() >= width && text.pop().is_some() {}
        text.push('…');
    }
    text
}

fn title(board: &Board, width: usize) -> Line<'static> {
    let state = [&*board.doing, &*board.time_left].into_iter().filter(|part| !part.is_empty());
    let state = fitted(&state.collect::<Vec<_>>().join("   "), width * 2 / 3);
    let room = width.saturating_sub(Span::raw(&state).width() + 10);
    let subject = fitted(&board.subject, room.saturating_sub(2));
    let gap = " ".repeat(room.saturating_sub(Span::raw(&subject).width()));
    Line::from_iter(["plimsoll  ".fg(RATE).bold(), subject.into(), gap.into(), state.bold()])
}

fn bar(share: f64, width: usize, colour: Color) -> [Span<'static>; 2] {
    let full = ((share * width as f64).round() as usize).min(width);
    ["━".repeat(full).fg(colour), "─".repeat(width - full).dim()]
}

fn progress(board: &Board, width: usize) -> Line<'static> {
    Line::from_iter(bar(board.done.unwrap_or(0.0), width, RATE))
}

/// The last second's figures, with their names below them.
fn figures(board: &Board, width: usize) -> Vec<Line<'static>> {
    let of = |figure: &dyn Fn(&Second) -> Option<String>| {
        board.seconds.back().and_then(figure).unwrap_or("–".to_owned())
    };
    let (failed, tail) = (board.requests.failed, board.tail.statistic.to_string());
    let all = [
        (
            of(&|second| Some(format!("{}/s", show::number(second.ok as f64 / second.seconds)))),
            "successes",
            RATE,
        ),
        (of(&|second| second.p50_ms.map(show::millis)), "p50", MEDIAN),
        (of(&|_| board.tail.last()), &tail, TAIL),
        (show::count(failed), "failed", if failed > 0 { FAILURE } else { Color::Reset }),
        (of(&|second| Some(show::count(second.in_flight + second.backlog))), "waiting", Color::Reset),
        (show::count(board.requests.sent), "sent", Color::Reset),
    ];
    let shown = &all[..(width / 11).clamp(1, all.len())];
    let column = (width / shown.len()).min(18);
    vec![
        Line::from_iter(
            shown.iter().map(|(figure, _, colour)| format!("{figure:column$}").fg(*colour).bold()),
        ),
        Line::from_iter(shown.iter().map(|(_, name, _)| format!("{name:column$}").dim())),
    ]
}

/// A name, a colour, and a figure for each second.
type Trace = (String, Color, Vec<Option<f64>>);

fn charts(board: &Board, area: Rect, buffer: &mut Buffer) {
    let trace = |name: &str, colour, figure: fn(&Second) -> Option<f64>| -> Trace {
        (name.to_owned(), colour, board.seconds.iter().map(figure).collect())
    };
    let mut rates = vec![trace("successes", RATE, |second| Some(second.ok as f64 / second.seconds))];
    if board.seconds.iter().any(|second| second.failed > 0) {
        rates.push(trace("failures", FAILURE, |second| Some(second.failed as f64 / second.seconds)));
    }
    if area.width < TWO_COLUMNS {
        return chart(board, "Rate", &rates, show::number, area, buffer);
    }
    let [left, right] = Layout::horizontal([Constraint::Fill(1); 2]).spacing(3).areas(area);
    let latencies = [
        trace("p50", MEDIAN, |second| second.p50_ms),
        (board.tail.statistic.to_string(), TAIL, board.tail.ms.iter().copied().collect()),
    ];
    chart(board, "Rate", &rates, show::number, left, buffer);
    chart(board, "Latency", &latencies, show::millis, right, buffer);
}

fn chart(
    board: &Board,
    title: &str,
    traces: &[Trace],
    unit: fn(f64) -> String,
    area: Rect,
    buffer: &mut Buffer,
) {
    let [heading, body] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let keys = traces.iter().flat_map(|(name, colour, _)| ["  ● ".fg(*colour), name.as_str().dim()]);
    Line::from_iter([title.bold()].into_iter().chain(keys)).render(heading, buffer);

    let first = board.seconds_seen - board.seconds.len();
    let span = board
        .goal_seconds
        .unwrap_or(board.seconds.len().next_multiple_of(30) as f64)
        .clamp(2.0, WINDOW as f64);
    let points = |(.., figures): &Trace| -> Vec<(f64, f64)> {
        figures.iter().enumerate().filter_map(|(at, figure)| Some((at as f64 + 0.5, (*figure)?))).collect()
    };
    let points: Vec<_> = traces.iter().map(points).collect();
    let top = round_up(points.iter().flatten().map(|(_, value)| *value).fold(0.0, f64::max));
    // The first trace matters most, so it is drawn last.
    let datasets = traces.iter().zip(&points).rev().map(|((_, colour, _), points)| {
        Dataset::default().marker(Marker::Braille).graph_type(GraphType::Line).fg(*colour).data(points)
    });
    let is_full = area.height >= FULL_CHART;
    let times = [first as f64, first as f64 + span].map(|at| clock(at).dim()).into_iter().filter(|_| is_full);
    // Only an odd number of rows has a middle one.
    let middle = (is_full && area.height.is_multiple_of(2)).then(|| unit(top / 2.0));
    let levels = [Some("0".to_owned()), middle, Some(unit(top))]
        .into_iter()
        .flatten()
        .map(|level| format!("{level:>7}").dim());
    Chart::new(datasets.collect())
        .x_axis(
            Axis::default()
                .bounds([0.0, span])
                .labels(times)
                .labels_alignment(ratatui::layout::Alignment::Right)
                .dim(),
        )
        .y_axis(Axis::default().bounds([0.0, top]).labels(levels).dim())
        .render(body, buffer);
}

/// A round figure a little above the value, with a round half.
fn round_up(value: f64) -> f64 {
    if value <= 0.0 {
        return 1.0;
    }
    let power = 10f64.powf(value.log10().floor());
    let steps = [1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 12.0].map(|step| step * power);
    steps.into_iter().find(|top| *top >= value * 1.03).unwrap_or(value)
}

/// Lines with a heading to their left.
fn part(heading: &str, lines: impl IntoIterator<Item = Line<'static>>) -> Vec<Line<'static>> {
    let mut heading = heading;
    let headed = |line: Line<'static>| {
        Line::from_iter(
            [format!("{:GUTTER$}", std::mem::take(&mut heading)).bold()].into_iter().chain(line.spans),
        )
    };
    lines.into_iter().map(headed).collect()
}

fn errors(board: &Board, width: usize) -> Vec<Line<'static>> {
    let line = |(kind, count): (_, &u64)| {
        let counted = format!("{} × {kind}  ", show::count(*count));
        let example = board.first_errors.get(kind).map_or("", String::as_str);
        let example = fitted(example, width.saturating_sub(GUTTER + counted.chars().count()));
        Line::from_iter([counted.fg(FAILURE), example.dim()])
    };
    part("Errors", board.errors.iter().map(line))
}

fn cpu(board: &Board, width: usize, brief: bool) -> Vec<Line<'static>> {
    // A busy server is what is wanted; a busy generator, or other work, is a warning.
    let own = board.seconds.back().and_then(|second| second.generator_cpu);
    let own = own.map(|cores| ("plimsoll", cores, if cores >= 0.9 { FAILURE } else { Color::Green }));
    let other = board.other_cores.filter(|cores| *cores >= 0.25).map(|cores| ("other work", cores, TAIL));
    let tiers = board.tiers.iter().map(|(name, cores)| (&**name, *cores, Color::Green));
    let rows: Vec<(&str, f64, Color)> = own.into_iter().chain(tiers).chain(other).collect();
    if brief {
        let each = rows.iter().map(|(name, cores, colour)| {
            [fitted(name, 16).into(), format!(" {:.0}%   ", cores * 100.0).fg(*colour)]
        });
        // A figure that is cut would read as another.
        let mut used = GUTTER;
        let fitting = each.take_while(|spans: &[Span; 2]| {
            used += spans[0].width() + spans[1].width();
            used <= width + 3
        });
        let each = fitting.flatten();
        return part("CPU", (!rows.is_empty()).then(|| Line::from_iter(each)));
    }
    let names = rows.iter().map(|(name, ..)| name.chars().count()).max().unwrap_or(0).min(width / 3);
    let most = rows.iter().map(|(_, cores, _)| (cores - 0.05).ceil()).fold(1.0, f64::max);
    let line = |(name, cores, colour): &(&str, f64, Color)| {
        let label = format!("{:names$} {:>4.0}%  ", fitted(name, names), cores * 100.0);
        let length = width.saturating_sub(GUTTER + names + 8).min(50);
        Line::from_iter([label.into()].into_iter().chain(bar(cores / most, length, *colour)))
    };
    part("CPU", rows.iter().map(line))
}

fn workers(board: &Board, width: usize, brief: bool) -> Vec<Line<'static>> {
    let shown = worth_showing(&board.workers, if brief { 2 } else { 8 });
    let names = shown.iter().map(|worker| worker.name.chars().count()).max().unwrap_or(0).min(width / 3);
    let line = |worker: &&Worker| {
        let figures = [
            Some(format!("{:>9} sent", show::count(worker.sent))),
            worker.busiest_thread_cpu.map(|cpu| format!("CPU {:>3.0}%", cpu * 100.0)),
            clock_offset(worker).map(|offset| format!("clock {offset}")),
        ];
        let colour = if worker.health() == Worker::HEALTHY { Color::Green } else { FAILURE };
        Line::from_iter([
            format!("{:names$}  ", fitted(&worker.name, names)).into(),
            format!("{:7}", worker.health()).fg(colour),
            Vec::from_iter(figures.into_iter().flatten()).join("   ").into(),
        ])
    };
    let unwell = board.workers.iter().filter(|worker| worker.health() != Worker::HEALTHY).count();
    let all = format!("{} in all, {unwell} not ok", board.workers.len());
    let all = (board.workers.len() > shown.len()).then(|| Line::from(all.dim()));
    part("Workers", all.into_iter().chain(shown.iter().map(line)))
}

/// The newest first, since a part is cut from its end.
fn trials(board: &Board, width: usize, brief: bool) -> Vec<Line<'static>> {
    let line = |(age, text): (usize, &String)| {
        let text = Span::from(fitted(text, width - GUTTER));
        Line::from(if age == 0 { text } else { text.dim() })
    };
    part("Finished", board.lines.iter().rev().take(if brief { 4 } else { 8 }).enumerate().map(line))
}

fn findings(board: &Board, width: usize, brief: bool) -> Vec<Line<'static>> {
    let names = board.findings.iter().map(|finding| finding.id.to_string().len()).max().unwrap_or(0) + 2;
    let room = width.saturating_sub(GUTTER + names).max(1);
    let lines = board.findings.iter().flat_map(|finding| {
        let (mut name, colour) = (finding.id.to_string(), if finding.id.casts_doubt() { TAIL } else { RATE });
        let evidence = if brief { fitted(&finding.evidence, room) } else { printable(&finding.evidence) };
        let line = |text: &std::borrow::Cow<str>| {
            Line::from_iter([
                format!("{:names$}", std::mem::take(&mut name)).fg(colour),
                text.to_string().into(),
            ])
        };
        textwrap::wrap(&evidence, room).iter().map(line).collect::<Vec<_>>()
    });
    part(if board.is_study { "Last seen" } else { "So far" }, lines)
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{ErrorKind, Finding, FindingId, Requests};

    use super::*;

    fn busy_board() -> Board {
        let hostile = "\x1b[2J漢字".repeat(20);
        let mut board = Board { subject: hostile.clone(), goal_seconds: Some(300.0), ..Board::default() };
        for at in 0..200 {
            let (p50_ms, generator_cpu) = (Some(2.0), Some(0.25));
            board.tail.next_ms = Some(9.0);
            let second = Second {
                at: at.into(),
                seconds: 1.0,
                ok: 1_234,
                failed: 5,
                p50_ms,
                generator_cpu,
                ..Second::default()
            };
            board.add(&second, &Requests { failed: 1_000, ..Requests::default() });
        }
        board.tiers = vec![("php-fpm".to_owned(), 1.8), (hostile.clone(), 0.0)];
        board.errors.insert(ErrorKind::Protocol, 1_000);
        board.first_errors.insert(ErrorKind::Protocol, hostile.clone());
        let (evidence, advice) = (hostile.clone(), String::new());
        board.findings.push(Finding {
            id: FindingId::WorkerPool,
            subject: None,
            confirmed: false,
            evidence,
            advice,
        });
        board.workers =
            vec![Worker { name: hostile.clone(), clock_offset_ms: Some(-3.0), ..Worker::default() }; 40];
        board.lines = vec![hostile; 30];
        board
    }

    fn text(board: &Board, width: u16, height: u16) -> String {
        picture(board, width, height).content.iter().map(|cell| cell.symbol()).collect()
    }

    #[test]
    fn a_usual_terminal_shows_every_part() {
        let shown = text(&busy_board(), 80, 24);
        for words in ["1,234/s", "9 ms", "3:20 of 5:00", "1,000 × protocol", "php-fpm", "180%", "worker-pool"]
        {
            assert!(shown.contains(words), "{words} is not in {shown}");
        }
    }

    #[test]
    fn the_percentile_that_is_required_is_the_one_shown() {
        let mut board = busy_board();
        board.tail.follow(&["errors<1%", "p50<5ms", "p95<300ms"].map(|text| text.parse().unwrap()));
        for shown in [text(&board, 80, 24), board.plain_line()] {
            assert!(shown.contains("p95") && !shown.contains("p99"), "{shown}");
        }
    }

    #[test]
    fn any_size_will_do_and_no_text_controls_the_terminal() {
        for board in [Board::default(), busy_board()] {
            for width in [0, 1, 2, 29, 30, 31, 50, 71, 72, 200] {
                for height in (0..26).chain([60]) {
                    assert!(!text(&board, width, height).contains(char::is_control));
                }
            }
        }
    }
}
