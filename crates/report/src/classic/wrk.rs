//! wrk's report, and wrk2's.

use plimsoll_model::result::Measurement;
use plimsoll_model::wrk::{Statistics, Summary};

use super::shared::per;

/// Which table of percentiles is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Percentiles {
    None,
    Plain,
    /// wrk2's. It may be followed by the one that is timed from when each request was sent.
    Spectrum {
        uncorrected: bool,
    },
}

/// The next unit is used from 85% of its size.
fn scaled(mut amount: f64, step: f64, units: &[&str], decimals: usize) -> String {
    let mut unit = 0;
    while unit + 1 < units.len() && amount >= step * 0.85 {
        (amount, unit) = (amount / step, unit + 1);
    }
    format!("{amount:.decimals$}{}", units[unit])
}

fn time(micros: f64) -> String {
    if micros < 1e6 {
        scaled(micros, 1e3, &["us", "ms"], 2)
    } else {
        scaled(micros / 1e6, 60.0, &["s", "m"], 2)
    }
}

fn count(count: f64) -> String {
    scaled(count, 1e3, &["", "k", "M", "G"], 2)
}

fn size(bytes: f64) -> String {
    scaled(bytes, 1_024.0, &["", "K", "M", "G", "T"], 2)
}

/// Right-aligned by its digits, whatever its unit.
fn column(value: &str, width: usize) -> String {
    let room = 2_usize.saturating_sub(value.chars().filter(char::is_ascii_alphabetic).count());
    format!("{:>width$}", format!("{value}{:room$}", ""))
}

fn row(name: &str, statistics: &Statistics, unit: fn(f64) -> String) -> String {
    let [mean, stdev, max] = [(statistics.mean(), 8), (statistics.stdev(), 10), (statistics.max() as f64, 9)]
        .map(|(value, width)| column(&unit(value), width));
    format!("    {name:<10}{mean}{stdev}{max}{:8.2}%\n", statistics.within_stdev() * 100.0)
}

pub fn heading(url: &str, seconds: f64, threads: u64, connections: u64) -> String {
    let url = plimsoll_model::show::printable(&plimsoll_model::secrets::mask_url(url));
    format!(
        "Running {} test @ {url}\n  {threads} threads and {connections} connections\n",
        scaled(seconds, 60.0, &["s", "m"], 0)
    )
}

pub fn report(run: &Measurement, percentiles: Percentiles) -> String {
    let Summary {
        requests,
        bytes,
        connect_errors,
        read_errors,
        status_errors,
        timeouts,
        latency,
        rates,
        micros,
    } = Summary::from(run);
    let mut text = format!(
        "  Thread Stats   Avg      Stdev     Max   +/- Stdev\n{}{}",
        row("Latency", &latency, time),
        row("Req/Sec", &rates, count)
    );
    match percentiles {
        Percentiles::None => {}
        Percentiles::Plain => {
            text += &format!("  Latency Distribution\n{}", table(&latency, &[50.0, 75.0, 90.0, 99.0], 0))
        }
        Percentiles::Spectrum { uncorrected } => {
            text += &spectrum("Recorded Latency", &latency);
            if uncorrected {
                let service = (&run.histograms.service).into();
                text += &format!(
                    "\n{}",
                    spectrum(
                        "Uncorrected Latency (measured without taking delayed starts into account)",
                        &service
                    )
                );
            }
        }
    }
    text += &format!("  {requests} requests in {}, {}B read\n", time(micros as f64), size(bytes as f64));
    if connect_errors + read_errors + timeouts > 0 {
        text += &format!(
            "  Socket errors: connect {connect_errors}, read {read_errors}, write 0, timeout {timeouts}\n"
        );
    }
    if status_errors > 0 {
        text += &format!("  Non-2xx or 3xx responses: {status_errors}\n");
    }
    text + &format!(
        "Requests/sec: {:9.2}\nTransfer/sec: {:>10}B\n",
        per(requests as f64, run.seconds),
        size(per(bytes as f64, run.seconds))
    )
}

fn table(latency: &Statistics, percents: &[f64], decimals: usize) -> String {
    let line = |percent: &f64| {
        format!("{percent:7.decimals$}%{}\n", column(&time(latency.percentile(*percent).0 as f64), 10))
    };
    percents.iter().map(line).collect()
}

/// HdrHistogram's own listing, which halves the distance to 100% in five ticks at a time.
fn spectrum(title: &str, latency: &Statistics) -> String {
    let mut text = format!(
        "  Latency Distribution (HdrHistogram - {title})\n{}\n  Detailed Percentile spectrum:\n       Value   Percentile   TotalCount 1/(1-Percentile)\n\n",
        table(latency, &[50.0, 75.0, 90.0, 99.0, 99.9, 99.99, 99.999, 100.0], 3)
    );
    let total = latency.count();
    let shares = (0..).map(|tick: i32| 1.0 - 0.5_f64.powi(tick / 5) * (1.0 - f64::from(tick % 5) / 10.0));
    let rows = shares
        .map(|share| (share, latency.percentile(share * 100.0)))
        .take_while(|(_, (_, seen))| *seen < total);
    for (share, (micros, seen)) in rows.chain([(1.0, (latency.max(), total))]) {
        text +=
            &format!("{:12.3} {share:12.6} {seen:12} {:12.2}\n", micros as f64 / 1e3, 1.0 / (1.0 - share));
    }
    text += &format!(
        "#[Mean    = {:12.3}, StdDeviation   = {:12.3}]\n",
        latency.mean() / 1e3,
        latency.stdev() / 1e3
    );
    text += &format!("#[Max     = {:12.3}, Total count    = {total:12}]\n", latency.max() as f64 / 1e3);
    text + &format!("#[Buckets = {:12}, SubBuckets     = {:12}]\n{}\n", 27, 2_048, "-".repeat(58))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_align_with_wrks_columns() {
        let statistics = Statistics(vec![(100, 8), (4_660, 1), (1_500_000, 1)]);
        assert_eq!(row("Latency", &statistics, time), "    Latency   150.55ms  474.15ms   1.50s    90.00%\n");
        assert_eq!(
            row("Req/Sec", &Statistics(vec![(849, 1), (851, 1)]), count),
            "    Req/Sec     0.85k     1.41     0.85k   100.00%\n"
        );
        assert_eq!(
            heading("http://a.test/", 3_600.0, 2, 9),
            "Running 60m test @ http://a.test/\n  2 threads and 9 connections\n"
        );
    }

    #[test]
    fn the_spectrum_ends_at_the_last_sample() {
        let text = spectrum("", &Statistics((1..=100).map(|ms| (ms * 1_000, 1)).collect()));
        assert!(text.contains("      55.000     0.550000           55         2.22\n"), "{text}");
        assert!(
            text.contains("     100.000     1.000000          100          inf\n#[Mean    =       50.500"),
            "{text}"
        );
    }
}
