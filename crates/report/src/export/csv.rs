//! Metrics for a spreadsheet or a script. Each heading ends in its unit, and what was not measured is empty.

use std::ops::Range;

use plimsoll_model::result::{
    AnyResult, CompareResult, Distribution, HostSample, Level, Measurement, Part, Rates, Requests,
    SavedResult, ScenarioCapacity, Stack, Step, TrialMetrics, TrialRecord, Variant, VariantRun, WatchedRun,
};
use plimsoll_model::show::printable;

use super::runs;
use crate::series::{host_mean, logged_rate, period_starts};
use crate::view::capacity_each::outcome;
use crate::view::heading::subject;

/// A row for each point of the result's own series: seconds, trials, scenarios, steps of load, or runs of variants.
pub fn series(saved: &SavedResult) -> String {
    match &saved.result {
        AnyResult::Run(result) => seconds(&result.measurement),
        AnyResult::Capacity(result) => trials(&result.trials),
        AnyResult::CapacityEach(result) => scenarios(&result.scenarios),
        AnyResult::Sweep(result) => loads(&result.sweep.steps),
        AnyResult::Compare(result) => variant_runs(result),
        AnyResult::Traffic(result) => periods(&result.traffic.rates),
        AnyResult::Watch(result) => host_samples(&result.run),
    }
}

/// A row for each step of the plan. A study gives those of its representative run.
pub fn steps(saved: &SavedResult) -> String {
    let runs = runs::representative(&saved.result);
    let rows: Vec<(&str, Part)> =
        runs.iter().flat_map(|(variant, run)| parts(run).into_iter().map(|part| (*variant, part))).collect();
    let mut sheet = Sheet::new(&rows);
    if matches!(saved.result, AnyResult::Compare(_)) {
        sheet.text("variant", |(variant, _)| (*variant).to_owned());
    }
    sheet.text("kind", |(_, part)| part.kind.to_string());
    sheet.text("scenario", |(_, part)| part.scenario.clone());
    sheet.text("name", |(_, part)| part.name.clone());
    sheet.text("once", |(_, part)| part.once.to_string());
    sheet.count("begun", |(_, part)| part.begun);
    sheet.count("ok", |(_, part)| part.ok);
    sheet.count("failed", |(_, part)| part.failed);
    sheet.count("unfinished", |(_, part)| part.unfinished);
    sheet.count("requests", |(_, part)| part.requests);
    sheet.number("ok_per_second", |(_, part)| part.ok_per_second);
    for (index, (name, _)) in Distribution::default().named().into_iter().enumerate() {
        sheet.number(&format!("{name}_ms"), |(_, part)| {
            part.latency_at_least_ms.get(name).copied().or(part.latency_ms.named()[index].1)
        });
    }
    sheet.text("latency_is_lower_bound", |(_, part)| (!part.latency_at_least_ms.is_empty()).to_string());
    sheet.text("first_error", |(_, part)| part.error_example.clone().unwrap_or_default());
    sheet.finish()
}

/// A run of one fixed request has no parts, and is its own only step.
fn parts(run: &Measurement) -> Vec<Part> {
    if !run.steps.is_empty() {
        // A scenario of one step says no more than the step.
        let with_several = run.steps_by_scenario().filter(|(_, steps)| steps.len() > 1);
        return with_several.map(|(scenario, _)| scenario).chain(&run.steps).cloned().collect();
    }
    let Requests { sent, ok, failed, unfinished, ok_per_second, .. } = run.requests;
    vec![Part {
        name: subject(&run.setup),
        begun: sent,
        ok,
        failed,
        unfinished,
        ok_per_second,
        requests: sent,
        error_example: run.error_examples.values().next().cloned(),
        latency_ms: run.latency_ms,
        latency_at_least_ms: run.latency_at_least_ms.clone(),
        ..Part::default()
    }]
}

struct Sheet<'a, R> {
    rows: &'a [R],
    /// Each begins with its heading.
    columns: Vec<Vec<String>>,
}

impl<'a, R> Sheet<'a, R> {
    fn new(rows: &'a [R]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    fn column(&mut self, heading: &str, cell: impl Fn(&R) -> String) {
        self.columns.push([formula_safe(heading)].into_iter().chain(self.rows.iter().map(cell)).collect());
    }

    fn text(&mut self, heading: &str, cell: impl Fn(&R) -> String) {
        self.column(heading, |row| formula_safe(&cell(row)));
    }

    fn count(&mut self, heading: &str, cell: impl Fn(&R) -> u64) {
        self.column(heading, |row| cell(row).to_string());
    }

    fn number(&mut self, heading: &str, cell: impl Fn(&R) -> Option<f64>) {
        // Twelve digits leave out the noise of binary fractions.
        let tidy = |value: f64| format!("{value:.11e}").parse().unwrap_or(value).to_string();
        self.column(heading, |row| cell(row).map(tidy).unwrap_or_default());
    }

    fn load(&mut self, load: impl Fn(&R) -> Level) {
        self.number("users", |row| load(row).connections().map(f64::from));
        self.number("rate_per_second", |row| load(row).connections().is_none().then(|| load(row).amount()));
    }

    /// Comes last in a sheet, since the columns of the tiers vary.
    fn trial_metrics(&mut self, of: impl Fn(&R) -> &TrialMetrics) {
        self.number("ok_per_second", |row| of(row).ok_per_second);
        self.number("failed_share", |row| of(row).failed_share);
        for (index, name) in ["p50_ms", "p90_ms", "p95_ms", "p99_ms"].into_iter().enumerate() {
            self.number(name, |row| of(row).latency_ms.values()[index]);
        }
        self.text("latency_is_lower_bound", |row| of(row).latency_is_lower_bound.to_string());
        self.number("generator_cpu_cores", |row| of(row).generator_cpu);
        for name in TrialMetrics::tier_names(self.rows.iter().map(&of)) {
            let tier = |row: &R| of(row).tier(name).cloned();
            self.number(&format!("{name}_cpu_cores"), |row| tier(row)?.cpu_cores);
            self.number(&format!("{name}_cpu_us_per_request"), |row| tier(row)?.cpu_us_per_request);
            self.number(&format!("{name}_memory_bytes"), |row| tier(row)?.memory_bytes);
        }
    }

    fn tiers(&mut self, stack: Option<&Stack>, time: impl Fn(&R) -> Range<f64>) {
        for (host, tier) in stack.into_iter().flat_map(Stack::tiers) {
            let cores = |row: &R| host_mean(host, &time(row), |at| tier.series.get(at)?.cpu).map(rounded);
            self.number(&format!("{}_cpu_cores", host.name_of(tier)), cores);
        }
    }

    fn finish(self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for line in 0..=self.rows.len() {
            writer
                .write_record(self.columns.iter().map(|column| &column[line]))
                .expect("the rows are of one length");
        }
        String::from_utf8(writer.into_inner().expect("writing to memory cannot fail"))
            .expect("the cells are text")
    }
}

/// A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
fn formula_safe(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

fn seconds(run: &Measurement) -> String {
    let mut sheet = Sheet::new(&run.series);
    sheet.number("at_seconds", |second| Some(second.at));
    sheet.number("length_seconds", |second| Some(second.seconds));
    sheet.count("sent", |second| second.sent);
    sheet.count("ok", |second| second.ok);
    sheet.count("failed", |second| second.failed);
    sheet.count("in_flight", |second| second.in_flight);
    sheet.count("backlog", |second| second.backlog);
    sheet.count("connections", |second| second.connections);
    sheet.count("received_bytes", |second| second.bytes_received);
    sheet.number("min_ms", |second| second.min_ms);
    sheet.number("p50_ms", |second| second.p50_ms);
    sheet.number("p90_ms", |second| second.p90_ms);
    sheet.number("p99_ms", |second| second.p99_ms);
    sheet.number("max_ms", |second| second.max_ms);
    sheet.number("generator_cpu_cores", |second| second.generator_cpu);
    sheet.tiers(run.stack.as_ref(), |second| second.at..second.at + second.seconds);
    sheet.finish()
}

/// When another tool sent the load, the rows are the samples of the first watched host.
fn host_samples(run: &WatchedRun) -> String {
    let host = run.stack.as_ref().and_then(|stack| stack.hosts.first());
    let mut sheet = Sheet::new(host.map_or(&[][..], |host| &host.series));
    let time = |sample: &HostSample| sample.at..sample.at + sample.seconds;
    sheet.number("at_seconds", |sample| Some(sample.at));
    sheet.number("length_seconds", |sample| Some(sample.seconds));
    sheet.number("logged_per_second", |sample| logged_rate(run, &time(sample)).map(rounded));
    sheet.number("generator_cpu_cores", |sample| sample.generator);
    sheet.tiers(run.stack.as_ref(), time);
    sheet.finish()
}

fn periods(rates: &Rates) -> String {
    let rows: Vec<_> = period_starts(rates).into_iter().flatten().zip(&rates.periods).collect();
    let mut sheet = Sheet::new(&rows);
    let zone = if rates.first_at.ends_with('Z') { "Z" } else { "" };
    sheet.text("from", |(at, _)| {
        let start = jiff::Timestamp::from_second(*at as i64);
        start.map_or(String::new(), |start| format!("{}{zone}", start.strftime("%Y-%m-%dT%H:%M:%S")))
    });
    sheet.number("mean_per_second", |(_, period)| Some(period.mean_per_second));
    sheet.count("peak_per_second", |(_, period)| period.peak_per_second);
    sheet.finish()
}

fn rounded(mean: f64) -> f64 {
    (mean * 1e4).round() / 1e4
}

fn trials(trials: &[TrialRecord]) -> String {
    let mut sheet = Sheet::new(trials);
    sheet.text("purpose", |trial| trial.purpose.to_string());
    sheet.load(|trial| trial.load);
    sheet.number("length_seconds", |trial| Some(trial.seconds));
    sheet.text("held", |trial| trial.breaches.is_empty().to_string());
    sheet.text("breaches", |trial| {
        trial.breaches.iter().map(|violation| &*violation.observed).collect::<Vec<_>>().join("; ")
    });
    sheet.text("trust", |trial| trial.trust.to_string());
    sheet.trial_metrics(|trial| &trial.figures);
    sheet.finish()
}

fn scenarios(scenarios: &[ScenarioCapacity]) -> String {
    let metrics = |scenario: &ScenarioCapacity| Some(scenario.search.as_ref()?.confirming()?.figures.clone());
    let rows = Vec::from_iter(
        scenarios.iter().map(|each| (each, each.search.as_ref(), metrics(each).unwrap_or_default())),
    );
    let text = |value: Option<String>| value.unwrap_or_default();
    let mut sheet = Sheet::new(&rows);
    sheet.text("scenario", |(scenario, ..)| scenario.name.clone());
    sheet.number("capacity_per_second", |(scenario, ..)| scenario.per_second);
    sheet.number("requests_per_second", |(scenario, ..)| scenario.requests_per_second);
    sheet.number("low_per_second", |(_, search, _)| (*search)?.capacity.low);
    sheet.number("high_per_second", |(_, search, _)| (*search)?.capacity.high);
    sheet.text("at_least", |(_, search, _)| text(search.map(|it| it.capacity.at_least.to_string())));
    sheet.text("passed", |(scenario, ..)| scenario.passed().to_string());
    sheet.text("bottleneck", |(_, search, _)| {
        text(search.and_then(|it| Some(it.verdict.bottleneck?.to_string())))
    });
    sheet.text("trust", |(_, search, _)| text(search.map(|it| it.verdict.trust.to_string())));
    sheet.text("outcome", |(scenario, ..)| outcome(scenario));
    sheet.trial_metrics(|(.., metrics)| metrics);
    sheet.finish()
}

fn loads(steps: &[Step]) -> String {
    let mut sheet = Sheet::new(steps);
    sheet.load(|step| step.load);
    sheet.count("repeats", |step| step.repeats.into());
    sheet.number("least_per_second", |step| step.least_per_second);
    sheet.number("most_per_second", |step| step.most_per_second);
    sheet.trial_metrics(|step| &step.figures);
    sheet.finish()
}

fn variant_runs(result: &CompareResult) -> String {
    let rows: Vec<(&Variant, &VariantRun)> = result
        .variants
        .iter()
        .flat_map(|variant| variant.runs.iter().map(move |run| (variant, run)))
        .collect();
    let mut sheet = Sheet::new(&rows);
    sheet.text("variant", |(variant, _)| variant.name.clone());
    sheet.count("round", |(_, run)| run.round.into());
    sheet.number("throughput_per_second", |(_, run)| Some(run.per_second));
    sheet.text("variant_trust", |(variant, _)| variant.verdict.trust.to_string());
    sheet.trial_metrics(|(_, run)| &run.figures);
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_a_formula_and_a_number_is_never_text() {
        let rows = [("=1+1", Some(-2.5)), ("a,\"b\"\n", None)];
        let mut sheet = Sheet::new(&rows);
        sheet.text("@name", |row| row.0.to_owned());
        sheet.number("value", |row| row.1);
        assert_eq!(sheet.finish(), "'@name,value\n'=1+1,-2.5\n\"a,\"\"b\"\"\\n\",\n");
    }
}
