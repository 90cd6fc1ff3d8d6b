//! Turns a plan's series into the fields of the result.

use plimsoll_metrics::{Count, Counter, Store, Tag};
use plimsoll_model::result::{ErrorKind, Logins, Measurement, Note, Part, PartKind, Skipped, Status};

use super::parts::Parts;
use super::series::{self, RequestCount};

/// Removes the series that it uses from the `store`.
pub(crate) fn summarize(parts: &Parts, store: &mut Store, run: &mut Measurement) {
    let mut all: Vec<Part> = parts.blanks().collect();
    add_series(&mut all, store);
    let mut setups = run.setup.script.iter().flat_map(|script| &script.scenarios);
    let mut seconds = run.seconds;
    for part in &mut all {
        if part.kind == PartKind::Scenario {
            seconds = setups.next().map_or(run.seconds, |setup| setup.seconds_in(run.seconds));
        }
        part.summarize(seconds);
    }
    run.scenarios = all.extract_if(.., |part| part.kind == PartKind::Scenario).collect();
    run.steps = all;
    run.iterations = Part::total("iterations", &run.scenarios, run.seconds);
    let pages = run.steps.iter().filter(|step| step.kind == PartKind::Page && !step.once);
    run.pages = Part::total("pages", pages, run.seconds);
    run.logins = Some(logins(store)).filter(|_| run.once.is_some());
    run.skipped = skipped(store);
}

fn number(tag: &Tag) -> u64 {
    tag.value.as_number().expect("the tag was recorded as a number")
}

fn add_series(parts: &mut [Part], store: &mut Store) {
    for (tags, histogram) in store.take_timings(&series::LATENCY) {
        parts[number(&tags[0]) as usize].latency = histogram;
    }
    for (tags, histogram) in store.take_timings(&series::FAILURE) {
        parts[number(&tags[0]) as usize].failure = histogram;
    }
    for (tags, histogram) in store.take_timings(&series::WAITING) {
        parts[number(&tags[0]) as usize].waiting = histogram;
    }
    let mut each = |counter: &Counter, set: fn(&mut Part, &[Tag], Count)| {
        store
            .take_counts(counter)
            .for_each(|(tags, count)| set(&mut parts[number(&tags[0]) as usize], &tags, count));
    };
    let of_requests = |count: RequestCount| &series::REQUEST_COUNTS[count as usize];
    each(of_requests(RequestCount::Sent), |part, _, count| part.requests = count.total);
    each(of_requests(RequestCount::CacheHit), |part, _, count| part.cache_hits = count.total);
    each(of_requests(RequestCount::CacheMiss), |part, _, count| part.cache_misses = count.total);
    each(of_requests(RequestCount::ServedFromCache), |part, _, count| part.assets_cached = count.total);
    each(of_requests(RequestCount::NotModified), |part, _, count| part.not_modified = count.total);
    each(&series::UNFINISHED, |part, _, count| part.unfinished = count.total);
    each(&series::LATE_OK, |part, _, count| part.late_ok = count.total);
    each(&series::PROBLEMS, |part, _, count| part.error_example = count.example);
    each(&series::STATUSES, |part, tags, count| {
        _ = part.statuses.insert(Status(number(&tags[1]) as u16), count.total)
    });
    each(&series::ERRORS, |part, tags, count| {
        let kind: ErrorKind = tags[1].value.to_string().parse().expect("the tag was recorded from a kind");
        part.errors.insert(kind, count.total);
    });
    each(&series::NOTES, |part, tags, Count { total, example }| {
        part.notes.push(Note {
            text: tags[1].value.to_string(),
            example: example.unwrap_or_default(),
            count: total,
        });
    });
    // Each span that ended has a sample in one of two histograms, so these counts need no series.
    for part in parts {
        let ended = part.latency.count() + part.failure.count();
        part.failed = part.errors.values().sum();
        (part.ok, part.begun) = (ended - part.failed, ended + part.unfinished);
    }
}

fn logins(store: &mut Store) -> Logins {
    let longest_phase_ms = store.take_timings(&series::LOGIN_PHASE).find_map(|(_, phases)| phases.max_ms());
    let mut total = |counter| store.take_counts(counter).map(|(_, count)| count.total).sum::<u64>();
    Logins {
        before: total(&series::LOGINS_BEFORE),
        before_seconds: longest_phase_ms.unwrap_or(0.0) / 1e3,
        repeated_requests: total(&series::LOGIN_RETRIES),
        during: total(&series::LOGINS_DURING),
        during_seconds: total(&series::LOGIN_WAIT_DURING) as f64 / 1e9,
    }
}

fn skipped(store: &mut Store) -> Vec<Skipped> {
    let all = store.take_counts(&series::SKIPPED).map(|(tags, Count { total, example })| Skipped {
        origin: if tags[0] == Tag::OVERFLOW { "others".to_owned() } else { tags[0].value.to_string() },
        count: total,
        example: example.unwrap_or_default(),
    });
    let mut all: Vec<Skipped> = all.collect();
    all.sort_by(|a, b| a.origin.cmp(&b.origin));
    all
}
