//! The traffic in an access log.

use plimsoll_model::result::{Headroom, Rates, Route, Traffic, TrafficResult, Trust, WrittenPlan};
use plimsoll_model::show;

use super::page::{BAD, GOOD, PLAIN, Page, STRONG, WARNING};
use super::table::table;
use super::verdict;
use crate::table::Column;
use crate::words::join;
use crate::words::traffic::{clock, covered, notes, points, requests, source, span};

const ROUTES_SHOWN: usize = 15;
const EXAMPLES_SHOWN: usize = 5;
const SHAPE_WIDTH: usize = 72;

pub fn traffic(result: &TrafficResult) -> String {
    let (mut page, traffic) = (Page::default(), &result.traffic);
    let source = source(traffic);
    page.line(STRONG, &format!("{} in {source}", show::counted(traffic.requests, "request")));
    page.gap();
    rates(&mut page, traffic);
    page.gap();
    mix(&mut page, traffic);
    unreadable(&mut page, traffic);
    let notes = notes(traffic);
    if !notes.is_empty() {
        page.gap();
        notes.iter().for_each(|(heading, text)| page.row(heading, text));
    }
    if let Some(plan) = &result.plan {
        page.gap();
        written_plan(&mut page, plan);
    }
    page.gap();
    match result.verdict.trust {
        Trust::Good => page.styled_row("Trust", GOOD, "good"),
        trust => {
            page.styled_row("Trust", WARNING, &format!("{trust}: this may not be the site's real traffic"))
        }
    }
    verdict::findings(&mut page, &result.verdict);
    page.finish()
}

/// What a command that only uses a log's peak must still say about its lines.
pub fn traffic_notes(traffic: &Traffic) -> Vec<String> {
    let unreadable = (traffic.unreadable_lines > 0).then(|| {
        let lines = show::counted(traffic.unreadable_lines, "line");
        format!("{lines} of the log could not be read; plimsoll traffic shows them")
    });
    let notes =
        notes(traffic).into_iter().map(|(heading, text)| format!("{}: {text}", heading.to_lowercase()));
    notes.chain(unreadable).collect()
}

/// The row that a log adds to a capacity.
pub(super) fn headroom(page: &mut Page, headroom: &Headroom, at_least: bool) {
    let peak = format!("the log's busiest second ({})", show::counted(headroom.peak_per_second, "request"));
    let Some(over_second) = headroom.over_peak_second else {
        return page.row("Headroom", &format!("not known: there is no capacity to set beside {peak}"));
    };
    let times = |ratio| format!("{}{} times", if at_least { "at least " } else { "" }, show::number(ratio));
    let (style, answer) = match (over_second >= 1.0, at_least) {
        (true, _) => (STRONG, format!("{} {peak}", times(over_second))),
        (false, true) => {
            (WARNING, format!("not known: the search stopped at {} of {peak}", show::percent(over_second)))
        }
        (false, false) => (BAD, format!("none: the capacity is {} of {peak}", show::percent(over_second))),
    };
    let minute =
        headroom.over_peak_minute.map(|ratio| format!("{} the rate of its busiest minute", times(ratio)));
    page.styled_row("Headroom", style, &join([Some(answer), minute], "; "));
    let notes = [
        Some("if the logged requests cost what the tested ones do".to_owned()),
        (headroom.asset_share > 0.0)
            .then(|| format!("{} of them are for assets", show::percent(headroom.asset_share))),
        (headroom.log_trust != Trust::Good)
            .then(|| "the log is doubtful, and plimsoll traffic says why".to_owned()),
    ];
    page.row("", &join(notes, "; "));
}

fn rates(page: &mut Page, traffic: &Traffic) {
    let rates = &traffic.rates;
    page.row("Time", &format!("{} ({})", covered(traffic), span(rates.seconds)));
    let outside: u64 = traffic.files.iter().map(|file| file.outside_window).sum();
    if outside > 0 {
        page.row("", &format!("--from and --until left out {}", show::counted(outside, "request")));
    }
    page.row("Mean", &format!("{} a second", show::number(rates.mean_per_second)));
    let peak = |count, at: &str, ratio| {
        format!(
            "{} at {}, {} times the mean",
            show::counted(count, "request"),
            clock(at),
            show::number(ratio)
        )
    };
    page.styled_row(
        "Peak second",
        STRONG,
        &peak(rates.peak_per_second, &rates.peak_second_at, rates.peak_to_mean),
    );
    if let Some(ratio) = rates.peak_minute_to_mean {
        let (words, rate) =
            (peak(rates.peak_per_minute, &rates.peak_minute_at, ratio), rates.peak_per_minute as f64 / 60.0);
        page.row("Peak minute", &format!("{words} ({} a second)", show::number(rate)));
    }
    if rates.periods.len() > 1 {
        page.row("Over time", &shape(rates));
    }
}

/// The mean rate as bars, with a dot where there was no request.
fn shape(rates: &Rates) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let means: Vec<f64> = points(rates, SHAPE_WIDTH).0.iter().map(|point| point.mean_per_second).collect();
    let highest = means.iter().copied().fold(0.0, f64::max);
    means.iter().map(|mean| BARS[((mean / highest * 8.0).ceil() as usize).min(8)]).collect()
}

fn mix(page: &mut Page, traffic: &Traffic) {
    let (mix, share) = (&traffic.mix, |count: u64| show::percent(count as f64 / traffic.requests as f64));
    let shares = |mut counts: Vec<(String, u64)>| {
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let rest: u64 = counts.iter().skip(7).map(|(_, count)| count).sum();
        let named = counts.iter().take(7).map(|(name, count)| Some(format!("{name} {}", share(*count))));
        join(named.chain([(rest > 0).then(|| format!("the rest {}", share(rest)))]), ", ")
    };
    page.row("Methods", &shares(mix.methods.clone().into_iter().collect()));
    page.row(
        "Statuses",
        &shares(mix.statuses.iter().map(|(status, count)| (format!("{}:", status.0), *count)).collect()),
    );
    page.row("Assets", &format!("{} of the requests", share(mix.assets)));
    if let Some(bytes) = mix.bytes {
        let each = bytes as f64 / traffic.requests as f64;
        page.row(
            "Served",
            &format!("{}, {} a request", show::bytes(bytes as f64), show::bytes(each.round())),
        );
    }

    let routes = &mix.routes[..mix.routes.len().min(ROUTES_SHOWN)];
    let row =
        |route: &Route| (route.requests, requests(route), format!("{} {}", route.method, route.pattern));
    let mut rows: Vec<_> = routes.iter().map(row).collect();
    let rest = traffic.requests.saturating_sub(routes.iter().map(|route| route.requests).sum());
    rows.extend((rest > 0).then(|| (rest, show::count(rest), "all others".to_owned())));
    page.gap();
    table(
        page,
        [
            Column::figures("Requests", &rows, |(_, shown, _)| Some(shown.clone())),
            Column::figures("Share", &rows, |(count, ..)| Some(share(*count))),
            Column::words("Route", &rows, |(.., route)| Some(route.clone())),
        ],
    );
}

fn unreadable(page: &mut Page, traffic: &Traffic) {
    if traffic.unreadable_lines == 0 {
        return;
    }
    page.gap();
    page.styled_row(
        "Unreadable",
        WARNING,
        &format!("{}, left out of every figure", show::counted(traffic.unreadable_lines, "line")),
    );
    let examples =
        traffic.files.iter().flat_map(|file| file.examples.iter().map(move |example| (&file.name, example)));
    for (name, example) in examples.take(EXAMPLES_SHOWN) {
        page.line(PLAIN, &format!("    {name}:{} {}: {}", example.line, example.reason, example.text));
    }
}

fn written_plan(page: &mut Page, plan: &WrittenPlan) {
    let some = |count: u64, noun: &str, words: &str| {
        (count > 0).then(|| format!("{} {words}", show::counted(count, noun)))
    };
    let (urls, requests) = (show::counted(plan.urls, "URL"), show::counted(plan.requests, "request"));
    let parts = [
        Some(format!(
            "{}: {urls} for {requests}",
            if plan.file == "-" { "standard output" } else { &plan.file }
        )),
        (plan.sampled > 0).then(|| {
            format!(
                "a sample stands for {} of those",
                show::percent(plan.sampled as f64 / plan.requests as f64)
            )
        }),
        some(plan.masked_urls, "URL", "with *** for what may be a secret (--keep-secrets keeps it)"),
    ];
    page.row("Plan", &join(parts, "; "));
    let left_out = [
        some(plan.left_out.method, "request", "other than GET or HEAD"),
        some(plan.left_out.status, "request", "that the server refused or upgraded"),
        some(plan.left_out.unusable, "request", "with no usable path, or one over 2,000 bytes"),
    ];
    if left_out.iter().any(Option::is_some) {
        page.row("Not in it", &join(left_out, "; "));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headroom_is_denied_only_by_a_limit_of_the_server() {
        let words = |over_peak_second, at_least| {
            let found = Headroom {
                peak_per_second: 200,
                peak_second_at: String::new(),
                peak_per_minute: None,
                over_peak_second,
                over_peak_minute: None,
                asset_share: 0.0,
                log_trust: Trust::Good,
            };
            let mut page = Page::default();
            headroom(&mut page, &found, at_least);
            page.finish()
        };
        assert!(words(Some(2.5), false).contains("2.5 times the log's busiest second (200 requests)"));
        assert!(words(Some(2.5), true).contains("at least 2.5 times"));
        assert!(words(Some(0.5), false).contains("none: the capacity is 50% of"));
        assert!(words(Some(0.5), true).contains("not known") && words(None, false).contains("not known"));
    }
}
