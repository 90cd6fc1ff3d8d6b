//! The traffic in an access log.

use plimsoll_model::result::{LogFile, Overlap, Period, Rates, Route, Traffic};
use plimsoll_model::show;

const FILES_NAMED: usize = 3;
/// The lengths of time that a chart's points prefer, since regular traffic tends to keep step with the clock.
const ROUND_SECONDS: [u64; 16] =
    [10, 20, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200, 86_400, 604_800];

pub fn source(traffic: &Traffic) -> String {
    match &traffic.files[..] {
        [only] if only.name == "-" => "standard input".to_owned(),
        [only] => only.name.clone(),
        several => show::counted(several.len() as u64, "file"),
    }
}

/// From the first request to the last.
pub fn covered(traffic: &Traffic) -> String {
    format!("{} to {} {}", clock(&traffic.rates.first_at), clock(&traffic.rates.last_at), zone(traffic))
}

pub fn clock(iso: &str) -> String {
    iso.trim_end_matches('Z').replace('T', " ")
}

pub fn zone(traffic: &Traffic) -> &'static str {
    if traffic.files.iter().all(|file| file.unzoned == file.requests) { "as logged" } else { "UTC" }
}

pub fn span(seconds: u64) -> String {
    match seconds as f64 {
        seconds @ 172_800.0.. => format!("{} days", show::number(seconds / 86_400.0)),
        seconds @ 7_200.0.. => format!("{} hours", show::number(seconds / 3_600.0)),
        seconds => show::seconds(seconds),
    }
}

pub fn requests(route: &Route) -> String {
    super::marked(show::count(route.requests), route.uncounted_at_most > 0)
}

/// What was done with lines that are not plain requests, each under a heading.
pub fn notes(traffic: &Traffic) -> Vec<(&'static str, String)> {
    let files = |describe: fn(&LogFile) -> Option<String>| {
        let all: Vec<String> = traffic.files.iter().filter_map(describe).collect();
        let more = all.len().saturating_sub(FILES_NAMED) as u64;
        let more = (more > 0).then(|| format!("and {} likewise", show::counted(more, "other file")));
        (!all.is_empty())
            .then(|| super::join(all.into_iter().take(FILES_NAMED).map(Some).chain([more]), "; "))
    };
    let overlaps = files(|file| {
        let overlap = file.overlap.as_ref()?;
        let requests = show::counted(overlap.requests, "request");
        Some(format!("{} and {} overlap by {requests}, counted once", overlap.file, file.name))
    });
    let shared = files(|file| {
        let (Overlap { file: other, requests }, name) = (file.shared.as_ref()?, &file.name);
        let place = if *other == *name {
            format!("parts of {}", if name == "-" { "standard input" } else { name })
        } else {
            format!("{other} and {name}")
        };
        Some(format!("{place} may overlap: about {} in both", show::counted(*requests, "line")))
    });
    let twice =
        "They are counted twice, which is right only if two servers logged them. If not, give each log once.";
    let concurrent = files(|file| {
        let other = file.concurrent_with.as_ref().filter(|_| file.shared.is_none())?;
        Some(format!("{other} and {} cover the same time", file.name))
    });
    let added = "Their requests are added, as those of different servers. If they log the same requests, give only one.";
    let total =
        |count: fn(&LogFile) -> u64| Some(traffic.files.iter().map(count).sum()).filter(|sum| *sum > 0);
    let others = total(|file| file.other_lines)
        .map(|lines| format!("{} of headers or the server's own messages", show::counted(lines, "line")));
    let cut = total(|file| file.cut_lines).map(|count| {
        let requests = show::counted(count, "request");
        format!("{requests} whose line was cut short: in the rates, but in no route or plan")
    });
    let concurrent = concurrent.map(|files| format!("{files}. {added}"));
    let notes = [
        ("Overlap", overlaps),
        ("Equal lines", shared.map(|files| format!("{files}. {twice}"))),
        ("Same time", concurrent),
        ("Skipped", others),
        ("Cut", cut),
    ];
    notes.into_iter().filter_map(|(heading, text)| Some((heading, text?))).collect()
}

/// The periods merged into at most `most` points, and how many periods make a point.
pub fn points(rates: &Rates, most: usize) -> (Vec<Period>, usize) {
    let (periods, length) = (&rates.periods, rates.period_seconds.max(1));
    let least = periods.len().div_ceil(most).max(1);
    let mut round = ROUND_SECONDS
        .iter()
        .filter(|round| round.is_multiple_of(length))
        .map(|round| (round / length) as usize);
    let stride = round.find(|stride| (least..2 * least).contains(stride)).unwrap_or(least);
    let points = periods.chunks(stride).enumerate().map(|(index, own)| {
        // A short last point reaches back, so that every mean is over the same time.
        let end = index * stride + own.len();
        let whole = &periods[end.saturating_sub(stride)..end];
        Period {
            mean_per_second: whole.iter().map(|period| period.mean_per_second).sum::<f64>()
                / whole.len() as f64,
            peak_per_second: own.iter().map(|period| period.peak_per_second).max().unwrap_or(0),
        }
    });
    (points.collect(), stride)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_each_hour_gives_equal_points_to_the_end() {
        let period = |n| Period { mean_per_second: f64::from(n % 12 == 0), peak_per_second: 1 };
        let rates =
            Rates { period_seconds: 300, periods: (0..997).map(period).collect(), ..Rates::default() };
        let (points, stride) = points(&rates, 72);
        assert_eq!((points.len(), stride), (42, 24));
        assert!(points.iter().all(|point| *point == points[0]));
    }
}
