//! siege's summary, as text, as JSON and as a line of its log; and its line for each request.

use plimsoll_model::result::Measurement;
use plimsoll_model::sample::Sample;
use plimsoll_model::secrets::mask_url;

use super::shared::{masked_head, masked_response, per, printable_text};

const MEGABYTE: f64 = 1_048_576.0;
pub const LOG_HEADER: &str = "      Date & Time,  Trans,  Elap Time,  Data Trans,  Resp Time,  Trans Rate,  Throughput,  Concurrent,    OKAY,   Failed\n";

/// Each metric's label with its tabs, its unit, and its name in JSON with its tabs.
const LABELS: [(&str, &str, &str); 12] = [
    ("Transactions:\t\t", " hits", "\"transactions\":\t\t\t"),
    ("Availability:\t\t", " %", "\"availability\":\t\t\t"),
    ("Elapsed time:\t\t", " secs", "\"elapsed_time\":\t\t\t"),
    ("Data transferred:\t", " MB", "\"data_transferred\":\t\t"),
    ("Response time:\t\t", " secs", "\"response_time\":\t\t"),
    ("Transaction rate:\t", " trans/sec", "\"transaction_rate\":\t\t"),
    ("Throughput:\t\t", " MB/sec", "\"throughput\":\t\t\t"),
    ("Concurrency:\t\t", "", "\"concurrency\":\t\t\t"),
    ("Successful transactions:", "", "\"successful_transactions\":\t"),
    ("Failed transactions:\t", "", "\"failed_transactions\":\t\t"),
    ("Longest transaction:\t", "", "\"longest_transaction\":\t\t"),
    ("Shortest transaction:\t", "", "\"shortest_transaction\":\t\t"),
];

/// In the order of [`LABELS`]. As in siege, the requests of `login-url` are among the counts.
fn metrics(run: &Measurement) -> [f64; 12] {
    let all = || [run.requests].into_iter().chain(run.once.as_ref().map(|once| once.requests));
    let (ok, failed) =
        (all().map(|some| some.ok).sum::<u64>() as f64, all().map(|some| some.failed).sum::<u64>() as f64);
    let megabytes = run.whole().bytes.body as f64 / MEGABYTE;
    let times = if run.latency_ms.count > 0 { run.latency_ms } else { run.failure_ms };
    let [mean, longest, shortest] = [times.mean, times.max, times.min].map(|ms| ms.unwrap_or(0.0) / 1e3);
    let busy: f64 = [run.latency_ms, run.failure_ms]
        .iter()
        .map(|some| some.mean.unwrap_or(0.0) * some.count as f64 / 1e3)
        .sum();
    let [rate, throughput, concurrency] = [ok, megabytes, busy].map(|amount| per(amount, run.seconds));
    // Rounded down, so that a run with any failure is never 100.00%.
    let availability =
        (per(ok, ok + failed) * 1e4 + 0.5).floor().min(if failed > 0.0 { 9_999.0 } else { 1e4 }) / 100.0;
    [
        ok,
        availability,
        run.seconds,
        megabytes,
        mean,
        rate,
        throughput,
        concurrency,
        ok,
        failed,
        longest,
        shortest,
    ]
}

fn columns(run: &Measurement) -> impl Iterator<Item = String> {
    let column = |(index, value): (usize, f64)| {
        format!("{value:12.*}", if [0, 8, 9].contains(&index) { 0 } else { 2 })
    };
    metrics(run).into_iter().enumerate().map(column)
}

pub fn heading(version: &str, users: u64) -> String {
    let own = env!("CARGO_PKG_VERSION");
    format!(
        "** SIEGE {version}, as plimsoll {own} speaks it\n** Preparing {users} concurrent users for battle.\nThe server is now under siege...\n"
    )
}

pub fn report(run: &Measurement) -> String {
    LABELS
        .iter()
        .zip(columns(run))
        .map(|((label, unit, _), value)| format!("{label}{value}{unit}\n"))
        .collect::<String>()
        + " \n"
}

pub fn json(run: &Measurement) -> String {
    let fields: Vec<String> =
        LABELS.iter().zip(columns(run)).map(|((.., name), value)| format!("\t{name}{value}")).collect();
    format!("{{{}\n}}\n", fields.join(",\n"))
}

fn now() -> String {
    jiff::Zoned::now().strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn log_line(run: &Measurement) -> String {
    let [hits, _, seconds, megabytes, mean, rate, throughput, concurrency, ok, failed, ..] = metrics(run);
    format!(
        "{},{hits:7},{seconds:11.2},{megabytes:12.0},{mean:11.2},{rate:12.2},{throughput:12.2},{concurrency:12.2},{ok:8},{failed:8}\n",
        now()
    )
}

/// How the line for each request is written.
#[derive(Debug, Clone, Copy)]
pub struct Verbose {
    pub color: bool,
    pub csv: bool,
    pub full_url: bool,
    pub user: bool,
    pub timestamp: bool,
}

impl Verbose {
    pub fn line(self, sample: &Sample) -> String {
        let request = sample.detail.as_ref().and_then(|detail| detail.request.as_ref());
        let Some(((user, method, target), status)) = request.zip(sample.status) else { return String::new() };
        let url = if self.full_url || (method == "POST" && !self.csv) {
            target.to_string()
        } else {
            mask_url(target.path_and_query())
        };
        let (seconds, bytes) = (sample.total.as_secs_f64(), sample.body_bytes);
        let date = if self.timestamp {
            jiff::Zoned::now().strftime("[%a, %Y-%m-%d %H:%M:%S] ").to_string()
        } else {
            String::new()
        };
        let user = if self.user {
            format!("{:4}{}", user - 1, if self.csv { "," } else { ") " })
        } else {
            String::new()
        };
        let line = match self.csv {
            true => format!(
                "{date}{user}HTTP/1.1,{status},{seconds:6.2},{bytes:7},{},0,{}",
                url.replace(',', "%2C"),
                now()
            ),
            false => format!(
                "{date}{user}HTTP/1.1 {status} {seconds:8.2} secs: {bytes:7} bytes ==> {method:<4} {url}"
            ),
        };
        let color = ["34", "34", "34", "36", "35"].get(usize::from(status / 100)).unwrap_or(&"31");
        if self.color { format!("\x1b[0;{color}m{line}\x1b[0m\n") } else { line + "\n" }
    }
}

/// What `--get` shows of a request, or `--print` if it is to have the `body`.
pub fn transcript(sample: &Sample, body: bool) -> String {
    let Some(detail) = &sample.detail else { return String::new() };
    let head = masked_head(&printable_text(&detail.sent));
    format!(
        "{head}\n\n{}\n",
        masked_response(if body { &detail.response_body } else { &detail.response_head })
    )
}
