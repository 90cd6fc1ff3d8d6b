//! The metrics by which trials are compared.

use plimsoll_model::result::{Distribution, Percentiles, RequiredLatency, RunResult, TierCost, TrialMetrics};

use super::iterations;
use crate::statistics;

pub fn of(result: &RunResult) -> TrialMetrics {
    let run = &result.measurement;
    let per = |count: u64, all: u64| (all > 0).then(|| count as f64 / all as f64);
    let (requests, responses, steps) = (&run.requests, &run.responses, run.whole_steps());
    // Failures are cheap, and many of them would make a tier's CPU/req look low.
    let mostly_served = requests.failed_share().is_some_and(|share| share < 0.25);
    let (latency, at_least) = match &steps {
        Some(steps) => (&steps.latency_ms, &steps.latency_at_least_ms),
        None => (&run.latency_ms, &run.latency_at_least_ms),
    };
    let percentiles =
        |times: &Distribution| Percentiles { p50: times.p50, p90: times.p90, p95: times.p95, p99: times.p99 };
    let finished = percentiles(latency).values();
    let raised = Percentiles::PERCENTS.map(|percent| at_least.get(&format!("p{percent}")).copied());
    let tiers = run.stack.iter().flat_map(|stack| stack.known_tiers());
    let server = run.stack.as_ref().and_then(|stack| stack.front());
    TrialMetrics {
        ok_per_second: run.throughput(),
        requests_per_iteration: iterations::requests_per_iteration(run),
        failed_share: run.worst_outcomes().failed_share(),
        latency_ms: Percentiles::from_fn(|index| raised[index].or(finished[index])),
        request_latency_ms: steps.as_ref().map(|_| percentiles(&run.latency_ms)),
        required_latency: RequiredLatency::all_of(result),
        latency_is_lower_bound: raised.iter().any(Option::is_some),
        connections_per_request: per(run.connections.opened, requests.sent),
        handshakes_per_request: per(run.connections.tls_full, requests.sent),
        body_bytes: per(run.bytes.body, run.statuses.values().sum()),
        encoded_share: per(responses.encoded, requests.ok),
        cache_hit_share: per(responses.cache_hits, requests.ok)
            .filter(|_| responses.cache_hits + responses.cache_misses > 0),
        generator_cpu: run.generator.busiest_thread_cpu,
        load_average: server.and_then(|(host, _)| host.cpu.load).map(|load| load.last),
        tiers: tiers
            .map(|(host, tier)| TierCost {
                name: host.name_of(tier),
                cpu_cores: tier.cpu.cores,
                cpu_us_per_request: tier.cpu.us_per_request.filter(|_| mostly_served),
                memory_bytes: tier.pss_bytes.map(|memory| memory.max),
                connections_per_request: tier.accepted.as_ref().and_then(|accepted| accepted.per_request),
            })
            .collect(),
    }
}

/// Each metric's median over the runs that have it.
pub fn median(runs: &[&TrialMetrics]) -> TrialMetrics {
    let of = |metric: &dyn Fn(&TrialMetrics) -> Option<f64>| {
        statistics::median(runs.iter().filter_map(|metrics| metric(metrics)))
    };

    let tier = |name: &str| {
        let of = |metric: fn(&TierCost) -> Option<f64>| of(&|metrics| metric(metrics.tier(name)?));
        TierCost {
            name: name.to_owned(),
            cpu_cores: of(|tier| tier.cpu_cores),
            cpu_us_per_request: of(|tier| tier.cpu_us_per_request),
            memory_bytes: of(|tier| tier.memory_bytes),
            connections_per_request: of(|tier| tier.connections_per_request),
        }
    };
    let mostly = |holds: &dyn Fn(&TrialMetrics) -> bool| {
        let count = runs.iter().filter(|metrics| holds(metrics)).count();
        count > 0 && 2 * count >= runs.len()
    };
    let required = |RequiredLatency { name, .. }: &RequiredLatency| RequiredLatency {
        name: name.clone(),
        ms: of(&|metrics| metrics.required(name)?.ms),
        is_lower_bound: mostly(&|metrics| metrics.required(name).is_some_and(|own| own.is_lower_bound)),
    };
    TrialMetrics {
        ok_per_second: of(&|metrics| metrics.ok_per_second),
        requests_per_iteration: of(&|metrics| metrics.requests_per_iteration),
        failed_share: of(&|metrics| metrics.failed_share),
        latency_ms: Percentiles::from_fn(|index| of(&|metrics| metrics.latency_ms.values()[index])),
        request_latency_ms: mostly(&|metrics| metrics.request_latency_ms.is_some()).then(|| {
            Percentiles::from_fn(|index| of(&|metrics| metrics.request_latency_ms?.values()[index]))
        }),
        required_latency: runs
            .first()
            .iter()
            .flat_map(|first| &first.required_latency)
            .map(required)
            .collect(),
        latency_is_lower_bound: mostly(&|metrics| metrics.latency_is_lower_bound),
        connections_per_request: of(&|metrics| metrics.connections_per_request),
        handshakes_per_request: of(&|metrics| metrics.handshakes_per_request),
        body_bytes: of(&|metrics| metrics.body_bytes),
        encoded_share: of(&|metrics| metrics.encoded_share),
        cache_hit_share: of(&|metrics| metrics.cache_hit_share),
        generator_cpu: of(&|metrics| metrics.generator_cpu),
        load_average: of(&|metrics| metrics.load_average),
        tiers: TrialMetrics::tier_names(runs.iter().copied()).into_iter().map(tier).collect(),
    }
}
