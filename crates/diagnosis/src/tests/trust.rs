use plimsoll_model::result::FindingId::*;
use plimsoll_model::result::{self as saved, LogErrorKind, Status, TierEventKind, Trust};

use super::example::{Example, times};
use super::{assert_threshold, diagnose};
use crate::diagnose_for;

fn trust_after(change: impl FnOnce(&mut Example)) -> Trust {
    diagnose(&Example::with(change)).trust
}

#[test]
fn load_that_is_late_or_unsent_is_not_delivered() {
    assert_threshold(LoadNotDelivered, 0.2, 0.3, |run, seconds| run.generator.stalled_seconds = seconds);
    assert_threshold(LoadNotDelivered, 90, 110, |run, unsent| run.requests.unsent = unsent);
    assert_threshold(LoadNotDelivered, 4.0, 6.0, |run, ms| {
        run.generator.lag_ms = times(&[(99, ms)]).distribution()
    });
}

#[test]
fn errors_and_hangs_cost_trust() {
    assert_threshold(MostlyErrors, 4_900, 5_000, |run, count| run.reject(500, count));
    assert_eq!(trust_after(|run| run.reject(500, 5_000)), Trust::Doubtful);
    assert_eq!(trust_after(|run| run.reject(500, 9_900)), Trust::Invalid);
    assert_threshold(ServerHung, 400.0, 900.0, |run, ms| run.waiting.silent_ms = Some(ms));
}

#[test]
fn cores_are_shared_when_both_sides_need_them() {
    let sharing = |run: &mut Example, generator: f64, server: f64| {
        run.server_uses(server);
        run.server().cpu.waited_seconds = Some(3.0);
        let cpu = &mut run.host().cpu;
        (cpu.generator_allowed_cores, cpu.generator_cores, cpu.cores[0].busy) =
            (vec![0], Some(generator), generator + server);
    };
    assert_threshold(SharedCpu, 0.05, 0.15, |run, generator| sharing(run, generator, 1.0 - generator));
    assert_threshold(SharedCpu, 0.35, 0.45, |run, each| sharing(run, each, each));
    assert_threshold(SharedCpu, 1, 0, |run, core| {
        sharing(run, 0.5, 0.5);
        run.host().cpu.generator_allowed_cores = vec![core];
    });
}

#[test]
fn other_work_is_noise_when_it_fills_cores_that_matter() {
    let crowded = |run: &mut Example, server: f64, others: f64| {
        run.server_uses(server);
        run.server().cpu.waited_seconds = Some(others * 10.0);
        (run.host().cpu.cores[0].busy, run.host().cpu.other_cores) = (server + others, Some(others));
    };
    assert_threshold(NoisyHost, 0.1, 0.2, |run, others| crowded(run, 1.0 - others, others));
    assert_threshold(NoisyHost, 0.5, 0.9, |run, others| crowded(run, 0.1, others));
    assert_threshold(NoisyHost, 0.1, 0.2, |run, steal| run.host().cpu.cores[1].steal = steal);
}

#[test]
fn unseen_work_is_noise_only_if_something_waited() {
    assert_threshold(NoisyHost, 0.01, 0.2, |run, waited| {
        (run.host().cpu.cores[1].busy, run.host().cpu.other_cores) = (1.0, Some(0.9));
        run.host().pressure =
            Some(plimsoll_model::result::Pressure { cpu: Some(waited), io: None, memory: None });
    });
}

#[test]
fn a_server_that_was_not_found_is_not_noise() {
    assert_threshold(NoisyHost, 0, 1, |run, tiers| {
        run.host().tiers.truncate(tiers);
        (run.host().cpu.cores[1].busy, run.host().cpu.other_cores) = (1.0, Some(0.9));
    });
}

#[test]
fn redirects_but_not_revalidations_are_doubted() {
    let answering = |run: &mut Example, status, count| {
        run.statuses = [(Status(200), 10_000 - count), (Status(status), count)].into()
    };
    assert_threshold(OnlyRedirects, 8_000, 9_500, |run, count| answering(run, 301, count));
    assert_threshold(OnlyRedirects, 304, 302, |run, status| answering(run, status, 10_000));
}

#[test]
fn cache_hits_are_only_noted() {
    assert_threshold(CacheOnly, 9_400, 9_600, |run, hits| run.responses.cache_hits = hits);
    assert_threshold(CacheOnly, 0.5, 0.01, |run, origin| {
        run.responses.cache_hits = 9_900;
        run.add_backend("php-fpm", origin);
    });
    assert_eq!(trust_after(|run| run.responses.cache_hits = 10_000), Trust::Good);
}

#[test]
fn connections_that_wait_while_others_are_served_are_starved() {
    assert_threshold(StarvedConnections, 1, 2, |run, count| {
        run.histograms.unanswered = times(&[(count, 9_000.0)])
    });
    assert_threshold(StarvedConnections, 400.0, 600.0, |run, ms| run.histograms.waiting = times(&[(5, ms)]));
    let run = Example::with(|run| run.histograms.unanswered = times(&[(8, 9_000.0)]));
    assert_eq!(run.ids(), [StarvedConnections]);
}

#[test]
fn closing_each_connection_is_refusing_keep_alive() {
    assert_threshold(KeepaliveRefused, 100, 9_000, |run, closed| run.connections.closed_by_server = closed);
    assert_threshold(KeepaliveRefused, 9_000, 0, |run, errors| {
        run.reject(400, errors);
        run.connections.closed_by_server = 9_000;
    });
}

#[test]
fn retries_are_doubted_only_for_requests_that_were_dropped() {
    assert_threshold(RequestsDropped, 40, 60, |run, dropped| {
        (run.requests.retried, run.requests.dropped) = (900, dropped)
    });
}

#[test]
fn pages_that_nearly_all_fail_are_invalid_however_many_assets_succeed() {
    let with_pages = |ok, failed| {
        trust_after(|run| {
            let mut page = saved::Part { kind: saved::PartKind::Page, ok, failed, ..saved::Part::default() };
            page.latency = times(&[(ok, 10.0)]);
            run.steps = vec![page];
        })
    };
    assert_eq!(
        [with_pages(900, 100), with_pages(400, 600), with_pages(100, 900)],
        [Trust::Good, Trust::Doubtful, Trust::Invalid]
    );
}

#[test]
fn drift_and_pauses_are_not_steady() {
    assert_threshold(NotSteady, 700, 600, |run, late| {
        run.series[7..].iter_mut().for_each(|second| second.ok = late)
    });
    assert_threshold(NotSteady, 200, 50, |run, dip| run.series[5].ok = dip);
    assert_threshold(NotSteady, 20.0, 25.0, |run, late_ms| {
        run.open();
        run.series[7..].iter_mut().for_each(|second| second.p50_ms = Some(late_ms));
    });
    assert_threshold(NotSteady, 1, 0, |run, stages| {
        run.setup.load.stages = vec![saved::StageSetup { seconds: 10.0, from: 1.0, to: 10.0 }; stages];
        run.series[..3].iter_mut().for_each(|second| second.ok = 100);
    });
}

#[test]
fn too_few_samples_cost_trust_only_for_a_percentile_that_is_relied_on() {
    assert_threshold(TooFewSamples, 1_000, 999, |run, count| run.latency_ms.count = count);
    assert_eq!(trust_after(|run| run.latency_ms.count = 100), Trust::Good);
    assert_eq!(trust_after(|run| run.latency_ms.count = 99), Trust::Doubtful);
    let run = Example::with(|run| run.latency_ms.count = 500);
    assert_eq!(diagnose_for(&run, &["p99.9<1s".parse().unwrap()]).trust, Trust::Doubtful);
}

#[test]
fn deaths_restarts_and_lost_connections_are_reported() {
    let after = |kinds: &[TierEventKind]| {
        let events = kinds.iter().map(|kind| saved::TierEvent { at: 4.0, kind: *kind, pid: 7 });
        Example::with(|run| run.server().events = events.collect()).ids()
    };
    assert_eq!(after(&[TierEventKind::Died]), [ProcessDied]);
    assert_eq!(after(&[TierEventKind::Died, TierEventKind::Restarted]), [ProcessRestarted]);
    assert_threshold(ProcessRestarted, 0, 1, |run, lines| run.log_error(LogErrorKind::Crash, lines));
    assert_threshold(WatchLost, false, true, |run, lost| run.host().lost = lost.then(saved::Lost::default));
}
