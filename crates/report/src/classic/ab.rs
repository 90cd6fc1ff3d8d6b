//! ab's report, as text or as HTML, and its two files.

use std::time::Duration;

use plimsoll_model::plan::Target;
use plimsoll_model::result::{ErrorKind, Measurement};
use plimsoll_model::sample::Sample;
use plimsoll_model::{Histogram, secrets, show};

use super::shared::{masked_head, masked_response, per, printable_text};

const PHASES: [&str; 4] = ["Connect:", "Processing:", "Waiting:", "Total:"];

/// What ab keeps of each request.
#[derive(Default)]
pub struct Recorder {
    /// Each of [`PHASES`], for successes and timeouts.
    times: [Histogram; 4],
    /// The same for the other failures.
    failures: [Histogram; 4],
    first_length: Option<u64>,
    kept_alive: u64,
    /// When each started, and its phases; only if they are to be listed.
    rows: Option<Vec<(Duration, [u32; 4])>>,
    timeout: Duration,
}

/// What the command line says of the report.
pub struct Layout<'a> {
    pub target: &'a Target,
    pub has_body: bool,
    pub length_varies: bool,
    pub deviations: bool,
    pub percentiles: bool,
    pub names_server: bool,
    /// For a table in HTML: the attributes of the table, of its rows and of its cells.
    pub html: Option<[&'a str; 3]>,
}

impl Recorder {
    pub fn new(timeout: Duration, lists_each: bool) -> Self {
        Self { timeout, rows: lists_each.then(Vec::new), ..Self::default() }
    }

    pub fn add(&mut self, sample: &Sample) {
        let phases = [sample.connecting, sample.total - sample.connecting, sample.waiting, sample.total];
        let counts = sample.status.map_or(sample.total >= self.timeout, |status| status < 400);
        let histograms = if counts { &mut self.times } else { &mut self.failures };
        histograms
            .iter_mut()
            .zip(phases)
            .for_each(|(histogram, time)| histogram.record(time.as_nanos() as u64, 1));
        self.first_length = self.first_length.or(sample.status.map(|_| sample.body_bytes));
        self.kept_alive += u64::from(sample.kept_alive);
        self.rows.iter_mut().for_each(|rows| {
            rows.push((sample.begun, phases.map(|time| time.as_micros().try_into().unwrap_or(u32::MAX))))
        });
    }

    pub fn count(&self) -> u64 {
        self.times[3].count() + self.failures[3].count()
    }

    fn times(&self) -> &[Histogram; 4] {
        if self.times[3].count() > 0 { &self.times } else { &self.failures }
    }

    /// The file of `-e`.
    pub fn percentages(&self) -> String {
        let total = &self.times()[3];
        let line = |percent: u8| {
            Some(format!(
                "{percent},{:.3}\n",
                if percent == 0 { total.min_ms()? } else { total.percentile_ms(percent.into())? }
            ))
        };
        (0..=100)
            .filter_map(line)
            .fold("Percentage served,Time in ms\n".to_owned(), |text, line| text + &line)
    }

    /// The file of `-g`, the fastest request first.
    pub fn gnuplot(&self, run: &Measurement) -> String {
        let (mut rows, zone) = (self.rows.clone().unwrap_or_default(), jiff::tz::TimeZone::system());
        rows.sort_unstable_by_key(|(_, phases)| phases[3]);
        let line = |(begun, phases): (Duration, [u32; 4])| {
            let second = (run.started_at + begun.as_secs_f64()) as i64;
            let date = jiff::Timestamp::from_second(second).unwrap_or_default().to_zoned(zone.clone());
            let [connect, processing, waiting, total] =
                phases.map(|micros| micros.saturating_add(500) / 1_000);
            format!(
                "{}\t{second}\t{connect}\t{processing}\t{total}\t{waiting}\n",
                date.strftime("%a %b %d %H:%M:%S %Y")
            )
        };
        rows.into_iter()
            .map(line)
            .fold("starttime\tseconds\tctime\tdtime\tttime\twait\n".to_owned(), |text, line| text + &line)
    }
}

/// As many lines as ab's own, since scripts count them.
pub fn banner(is_html: bool) -> String {
    let lines = [
        &format!("This is ApacheBench, Version 2.3, as plimsoll {} speaks it", env!("CARGO_PKG_VERSION"))[..],
        "The options and this report are ab's. The verdict is on standard error.",
        "ab is the work of the Apache Software Foundation, and this program is not.",
    ];
    if is_html {
        format!("<p>\n {}<br>\n</p>\n<p>\n", lines.join("<br>\n "))
    } else {
        format!("{}\n\n", lines.join("\n"))
    }
}

/// What `-v 2` shows of a request.
pub fn transcript(sample: &Sample, is_first: bool) -> String {
    let Some((detail, status)) = sample.detail.as_ref().zip(sample.status) else { return String::new() };
    let sent = printable_text(&detail.sent);

    let method = sent.split(' ').next().unwrap_or_default();
    let request = if is_first {
        format!("INFO: {method} header == \n---\n{}\n\n---\n", masked_head(&sent))
    } else {
        String::new()
    };
    let outcome = if (200..300).contains(&status) {
        format!("LOG: Response code = {status}")
    } else {
        format!("WARNING: Response code not 2xx ({status})")
    };
    format!(
        "{request}LOG: header received:\n{}{}{}\n{outcome}\n",
        masked_response(&detail.response_head),
        masked_response(&detail.response_body[..detail.response_body.len().min(8_192)]),
        if detail.response_body.len() > 8_192 {
            "\n[only the first 8 KiB of the body are shown]"
        } else {
            ""
        }
    )
}

/// Rows of a label and a value. One with no label is printed as it is.
fn rows(run: &Measurement, recorder: &Recorder, layout: &Layout) -> Vec<(&'static str, String)> {
    use ErrorKind::{Connect, Dns, Generator, Protocol, Reset, Status, Timeout, Tls, Truncated};
    let errors = |kinds: &[ErrorKind]| kinds.iter().map(|kind| run.errors_of(*kind)).sum::<u64>();
    let (done, users) = (run.requests.ok + run.requests.failed, f64::from(run.setup.load.connections));
    let (failed, not_2xx) =
        (run.requests.failed - errors(&[Status]), run.statuses_in(100..=199) + run.statuses_in(300..=999));
    let (host, each_ms) = (layout.target.host(), per(run.seconds * 1e3, done as f64));
    let kilobytes = |bytes: u64| per(bytes as f64 / 1_024.0, run.seconds);
    let tls = run.negotiated.tls.as_ref();
    let causes = format!(
        "   (Connect: {}, Receive: {}, Length: {}, Exceptions: {})",
        errors(&[Dns, Connect, Tls]),
        errors(&[Reset, Protocol]),
        errors(&[Truncated]),
        errors(&[Timeout, Generator])
    );
    let length = if layout.length_varies {
        "Variable".to_owned()
    } else {
        format!("{} bytes", recorder.first_length.unwrap_or(0))
    };
    let all = [
        (
            "Server Software:",
            Some(show::printable(
                run.negotiated.server.as_deref().and_then(|name| name.split(' ').next()).unwrap_or_default(),
            )),
        ),
        ("Server Hostname:", Some(host.clone())),
        ("Server Port:", Some(layout.target.port().to_string())),
        // The size of the server's key, which ab has third, is not measured.
        (
            "SSL/TLS Protocol:",
            tls.map(|tls| {
                format!(
                    "{},{},,{}",
                    tls.version.replace("TLS ", "TLSv"),
                    tls.cipher,
                    if tls.cipher.contains("128") { 128 } else { 256 }
                )
            }),
        ),
        ("Server Temp Key:", tls.and_then(|tls| tls.key_group.clone())),
        (
            "TLS Server Name:",
            tls.filter(|_| layout.names_server && host.parse::<std::net::IpAddr>().is_err()).map(|_| host),
        ),
        ("", Some(String::new())),
        ("Document Path:", Some(secrets::mask_url(layout.target.path_and_query()))),
        ("Document Length:", Some(length)),
        ("", Some(String::new())),
        ("Concurrency Level:", Some(users.to_string())),
        ("Time taken for tests:", Some(format!("{:.3} seconds", run.seconds))),
        ("Complete requests:", Some(done.to_string())),
        ("Failed requests:", Some(failed.to_string())),
        ("", (failed > 0).then_some(causes)),
        ("Non-2xx responses:", (not_2xx > 0).then(|| not_2xx.to_string())),
        ("Keep-Alive requests:", run.setup.keep_alive.then(|| recorder.kept_alive.to_string())),
        ("Total transferred:", Some(format!("{} bytes", run.bytes.received))),
        ("Total body sent:", layout.has_body.then(|| run.bytes.sent.to_string())),
        ("HTML transferred:", Some(format!("{} bytes", run.bytes.body))),
        (
            "Requests per second:",
            Some(format!("{:.2} [#/sec] (mean)", per(run.statuses_in(100..=999) as f64, run.seconds))),
        ),
        ("Time per request:", Some(format!("{:.3} [ms] (mean)", each_ms * users))),
        ("Time per request:", Some(format!("{each_ms:.3} [ms] (mean, across all concurrent requests)"))),
        ("Transfer rate:", Some(format!("{:.2} [Kbytes/sec] received", kilobytes(run.bytes.received)))),
        (" ", layout.has_body.then(|| format!("{:.2} kb/s sent", kilobytes(run.bytes.sent)))),
        (
            " ",
            layout
                .has_body
                .then(|| format!("{:.2} kb/s total", kilobytes(run.bytes.sent + run.bytes.received))),
        ),
    ];
    all.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
}

/// The minimum, mean, standard deviation, median and maximum, in milliseconds.
fn statistics(times: &Histogram) -> [f64; 5] {
    let all = times.distribution();
    [all.min, all.mean, all.stdev, all.p50, all.max].map(|ms| ms.unwrap_or(0.0))
}

pub fn report(run: &Measurement, recorder: &Recorder, layout: &Layout) -> String {
    let (rows, times) = (rows(run, recorder, layout), recorder.times());
    if let Some(attributes) = layout.html {
        return html(&rows, times, attributes);
    }
    let line = |(label, value): &(&str, String)| {
        if label.is_empty() { format!("{value}\n") } else { format!("{label:<24}{value}\n") }
    };
    let mut text = format!("\n\n{}", rows.iter().map(line).collect::<String>());
    if times[3].count() > 0 {
        text += "\nConnection Times (ms)\n";
        text += if layout.deviations {
            "              min  mean[+/-sd] median   max\n"
        } else {
            "              min   avg   max\n"
        };
        for (name, [min, mean, deviation, median, max]) in PHASES.iter().zip(times.iter().map(statistics)) {
            text += &match layout.deviations {
                true => format!("{name:<12}{min:5.0} {mean:4.0} {deviation:5.1} {median:6.0} {max:7.0}\n"),
                false => format!("{name:<12}{min:5.0} {mean:5.0}{max:5.0}\n"),
            };
        }
    }
    if layout.percentiles && times[3].count() > 1 {
        text += "\nPercentage of the requests served within a certain time (ms)\n";
        for percent in [50, 66, 75, 80, 90, 95, 98, 99, 100] {
            let ms = times[3].percentile_ms(percent.into()).unwrap_or(0.0);
            text += &format!(
                " {percent:3}%  {ms:5.0}{}\n",
                if percent == 100 { " (longest request)" } else { "" }
            );
        }
    }
    text
}

/// The attributes are the user's own HTML.
fn html(rows: &[(&str, String)], times: &[Histogram; 4], [table, row, cell]: [&str; 3]) -> String {
    let mut text = format!("\n\n<table {table}>\n");
    for (label, value) in
        rows.iter().filter(|(label, value)| !value.is_empty() && *label != "Time per request:")
    {
        let value = maud::html!((value.replace(" [#/sec] (mean)", "").replace("[Kbytes/sec]", "kb/s"))).0;
        text +=
            &format!("<tr {row}><th colspan=2 {cell}>{label}</th><td colspan=2 {cell}>{value}</td></tr>\n");
    }
    text += &format!("<tr {row}><th {cell} colspan=4>Connection Times (ms)</th></tr>\n");
    text += &format!(
        "<tr {row}><th {cell}>&nbsp;</th> <th {cell}>min</th>   <th {cell}>avg</th>   <th {cell}>max</th></tr>\n"
    );
    for phase in [0, 1, 3] {
        let [min, mean, _, _, max] = statistics(&times[phase]).map(|ms| format!("<td {cell}>{ms:5.0}</td>"));
        text += &format!("<tr {row}><th {cell}>{}</th>{min}{mean}{max}</tr>\n", PHASES[phase]);
    }
    text + "</table>\n"
}
