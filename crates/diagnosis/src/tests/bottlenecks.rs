use plimsoll_model::result::FindingId::*;
use plimsoll_model::result::{self as saved, ErrorKind, LogErrorKind};

use super::example::{Example, gauge, times};
use super::{assert_leads, assert_threshold, diagnose};

#[test]
fn the_generator_is_blamed_for_its_own_limits() {
    assert_leads(GeneratorCpu, 0.88, 0.92, |run, used| run.generator.busiest_thread_cpu = Some(used));
    assert_leads(GeneratorLimit, 0, 5, |run, count| run.fail(ErrorKind::Generator, count));
    assert_leads(GeneratorCpu, 0, 900, |run, unsent| {
        run.open();
        (run.generator.busiest_thread_cpu, run.requests.unsent) = (Some(0.95), unsent);
    });
}

#[test]
fn the_busier_of_generator_and_server_leads() {
    assert_leads(GeneratorCpu, 1.0, 0.9, |run, server| {
        run.generator.busiest_thread_cpu = Some(0.98);
        run.server_uses(server);
    });
}

#[test]
fn full_cores_are_target_cpu_and_the_biggest_user_is_named() {
    assert_leads(TargetCpu, 0.83, 0.87, |run, used| run.server_uses(used));
    assert_leads(TargetCpu, 0.9, 0.97, |run, used| {
        run.open();
        run.server_uses(used);
    });
    let verdict = diagnose(&Example::with(|run| _ = run.add_backend("php-fpm", 0.85)));
    assert_eq!(verdict.findings[0].subject.as_deref(), Some("php-fpm"));
    assert!(verdict.findings[0].evidence.starts_with("php-fpm used 85% of a core (850 µs CPU/req)."));
}

#[test]
fn cores_filled_by_others_limit_only_a_server_that_waits_for_them() {
    assert_leads(TargetCpu, 0.0, 0.6, |run, waited| {
        run.server_uses(0.4);
        run.host().cpu.cores[0].busy = 1.0;
        run.server().cpu.waited_seconds = Some(waited * 10.0);
    });
}

#[test]
fn a_ramp_is_judged_at_its_peak() {
    assert_leads(TargetCpu, 0.7, 1.0, |run, top| {
        run.setup.load.stages = vec![saved::StageSetup { seconds: 10.0, from: 0.0, to: 10.0 }];
        run.server_uses(0.55 * top);
        for at in 0..10 {
            run.host().series.push(saved::HostSample { at: at.into(), seconds: 1.0, ..Default::default() });
            run.server()
                .series
                .push(saved::TierSample { cpu: Some(f64::from(at + 1) / 10.0 * top), ..Default::default() });
        }
    });
}

fn unpinned(run: &mut Example, used: f64) {
    run.server_uses(used);
    run.server().cpu.allowed_cores = vec![0, 1];
}

#[test]
fn a_full_thread_beside_idle_cores_is_single_core() {
    assert_leads(SingleCore, 0.8, 0.98, unpinned);
    assert_leads(SingleCore, 0.8, 0.5, |run, other_core| {
        unpinned(run, 0.98);
        run.host().cpu.cores[1].busy = other_core;
    });
    assert_leads(SingleCore, 1, 2, |run, users| {
        unpinned(run, 0.98);
        (run.server().workers, run.setup.load.connections) = (Some(gauge(4.0)), users);
    });
}

#[test]
fn threads_that_add_up_to_one_core_are_single_core_when_they_slow_each_other() {
    assert_leads(SingleCore, 9.0, 1.0, |run, unloaded| {
        unpinned(run, 1.0);
        run.server().cpu.busiest_thread.as_mut().unwrap().cpu = 0.1;
        run.responses_take(unloaded, 10.0);
    });
}

#[test]
fn throttling_is_cpu_quota() {
    assert_leads(CpuQuota, 20, 30, |run, throttled_periods| {
        run.server().cpu_quota =
            Some(saved::CpuQuota { periods: 100, throttled_periods, ..Default::default() });
    });
}

#[test]
fn a_logged_lack_of_workers_is_believed_unless_the_queues_were_seen_empty() {
    assert_leads(WorkerPool, 1, 0, |run, tiers| {
        run.log_error(LogErrorKind::Workers, 1);
        run.host().tiers.truncate(tiers);
    });
}

#[test]
fn run_queue_contention_is_target_cpu() {
    assert_leads(TargetCpu, 2.0, 4.0, |run, waited| {
        run.server_uses(0.78);
        run.server().cpu.waited_seconds = Some(waited);
    });
}

#[test]
fn a_generator_that_is_kept_waiting_is_the_limit() {
    assert_leads(GeneratorCpu, 0.5, 0.7, |run, waited| {
        (run.generator.busiest_thread_cpu, run.generator.waited_for_cpu) = (Some(0.2), Some(waited));
    });
}

#[test]
fn the_deepest_listen_queue_names_the_pool() {
    let verdict = diagnose(&Example::with(|run| {
        let waiting = saved::Listener { queue: gauge(8.0), waiting_share: 1.0, ..Default::default() };
        *run.listener() = waiting.clone();
        run.add_backend("php-fpm", 0.1).listeners.push(waiting);
        run.calls("nginx", "php-fpm", 2.0, 2.0);
    }));
    assert_eq!(
        (verdict.bottleneck, verdict.findings[0].subject.as_deref()),
        (Some(WorkerPool), Some("php-fpm"))
    );
    assert!(verdict.findings[0].advice.contains("pm.max_children"));
}

#[test]
fn a_queue_in_an_unseen_server_is_not_given_a_cause() {
    let run = Example::with(|run| {
        run.stack = None;
        run.responses_take(1.0, 10.0);
    });
    assert_eq!((diagnose(&run).bottleneck, run.ids()), (None, vec![ServerSaturated]));
    assert_eq!(Example::with(|run| run.stack = None).ids(), [TooLittleLoad]);
}

#[test]
fn too_little_load_needs_responses_as_fast_as_without_load() {
    assert_leads(TooLittleLoad, 4.0, 6.0, |run, fastest| {
        run.responses_take(fastest, 10.0);
        run.series.iter_mut().for_each(|second| second.min_ms = Some(fastest));
    });
    assert_leads(TooLittleLoad, 200, 50, |run, count| run.reject(500, count));
}

#[test]
fn overflows_count_when_they_cost_time() {
    assert_leads(AcceptQueue, 8, 12, |run, drops| run.listener().drops = Some(drops));
    assert_leads(AcceptQueue, 8, 12, |run, retried| {
        run.stack = None;
        run.histograms.connect = times(&[(100, 0.1), (retried, 1_020.0)]);
    });
    assert_leads(AcceptQueue, 0, 9_000, |run, lines| {
        run.reject(502, 9_000);
        run.log_error(LogErrorKind::Backlog, lines);
    });
}

#[test]
fn an_overflow_at_the_start_ranks_below_what_is_full() {
    assert_leads(AcceptQueue, 10, 10_000, |run, opened| {
        run.server_uses(1.0);
        (run.listener().drops, run.connections.opened) = (Some(50), opened);
    });
}

#[test]
fn an_overflow_under_a_rate_that_is_too_high_ranks_below_its_cause() {
    let leading = |is_open: bool, waiting_share| {
        let run = Example::with(|run| {
            if is_open {
                run.open();
            }
            run.reject(502, 2_000);
            run.log_error(LogErrorKind::Backlog, 2_000);
            (run.listener().waiting_share, run.listener().queue) = (waiting_share, gauge(100.0));
        });
        run.ids()
    };
    assert_eq!(leading(true, 1.0), [WorkerPool, AcceptQueue]);
    assert_eq!(leading(false, 1.0), [AcceptQueue, WorkerPool]);
    // A queue that is mostly empty overflowed in bursts, which a longer one would hold.
    assert_eq!(leading(true, 0.2), [AcceptQueue]);
}

#[test]
fn a_connection_limit_is_seen_in_the_log_the_descriptors_or_the_resets() {
    for kind in [LogErrorKind::Connections, LogErrorKind::Descriptors, LogErrorKind::ClientConnections] {
        assert_leads(ServerConnectionLimit, 0, 1, |run, lines| run.log_error(kind, lines));
    }
    assert_leads(ServerConnectionLimit, 1_000, 1_020, |run, fullest_process| {
        run.server().descriptors =
            Some(saved::Descriptors { fullest_process, limit: Some(1_024), ..Default::default() });
    });
    assert_leads(ServerConnectionLimit, 9.0, 0.2, |run, failure_ms| {
        run.fail(ErrorKind::Reset, 3_000);
        run.failure_ms.p50 = Some(failure_ms);
    });
}

#[test]
fn new_connections_are_the_limit_only_of_a_full_server_with_cheap_requests() {
    let reconnecting = |run: &mut Example, used, cost| {
        run.server_uses(used);
        run.reconnects(cost);
    };
    assert_leads(ConnectionSetup, 450.0, 350.0, |run, cost| reconnecting(run, 1.0, cost));
    assert_threshold(ConnectionSetup, 1_700.0, 1_500.0, |run, cost| reconnecting(run, 1.0, cost));
    assert_leads(ConnectionSetup, 0.4, 0.6, |run, used| {
        reconnecting(run, used, 50.0);
        run.generator.busiest_thread_cpu = Some(0.98);
    });
    assert_leads(ConnectionSetup, 0.5, 1.0, |run, used| reconnecting(run, used, 50.0));
    assert_leads(TlsHandshakes, 2.0, 4.0, |run, handshake_ms| {
        reconnecting(run, 1.0, 300.0);
        run.connections.tls_full = 10_000;
        run.histograms.tls = times(&[(10_000, handshake_ms)]);
        run.phases_ms.tls = run.histograms.tls.distribution();
    });
}

#[test]
fn a_full_link_is_bandwidth() {
    assert_leads(Bandwidth, 8_000_000, 9_000_000, |run, sent_bytes| {
        let speed_bits_per_second = Some(8e6);
        run.host().links.push(saved::Link {
            carries_load: true,
            sent_bytes,
            speed_bits_per_second,
            ..Default::default()
        });
    });
    assert_leads(Bandwidth, 7.9, 1.0, |run, fastest_transfer| {
        run.bytes.received = 1_000_000_000;
        run.series.iter_mut().for_each(|second| second.bytes_received = 100_000_000);
        run.histograms.transfer = times(&[(2_000, fastest_transfer), (8_000, 8.0)]);
        run.phases_ms.transfer = run.histograms.transfer.distribution();
    });
}

#[test]
fn disk_waits_count_only_for_a_tier_that_uses_the_disk() {
    let waiting = |run: &mut Example, threads, written| {
        (run.server().threads_in_disk_wait, run.server().disk_written_bytes) =
            (Some(gauge(threads)), Some(written));
    };
    assert_leads(Disk, 0.5, 0.7, |run, threads| waiting(run, threads, 1_000));
    assert_leads(Disk, 0, 1_000, |run, written| waiting(run, 1.0, written));
    assert_leads(Disk, 500, 2_000, |run, written| {
        waiting(run, 0.0, written);
        run.host().disks.push(saved::Disk { busy: 0.9, written_bytes: 10_000, ..Default::default() });
    });
}

#[test]
fn memory_needs_a_kill_or_major_page_faults() {
    let limited = |run: &mut Example, kills, faults| {
        let limit = saved::MemoryLimit { hits: Some(900), oom_kills: Some(kills), ..Default::default() };
        (run.server().memory_limit, run.server().major_faults) = (Some(limit), Some(faults));
    };
    assert_leads(Memory, 0, 1, |run, kills| limited(run, kills, 0));
    assert_leads(Memory, 400, 600, |run, faults| limited(run, 0, faults));
    assert_leads(Memory, 0, 1, |run, ended| {
        (run.host().memory.oom_kills, run.server().workers_ended) = (Some(1), ended)
    });
}

#[test]
fn a_limiter_is_seen_in_the_log_in_429s_or_in_constant_successes() {
    assert_leads(RateLimited, 50, 200, |run, lines| run.log_error(LogErrorKind::RateLimit, lines));
    assert_leads(RateLimited, 50, 200, |run, count| run.reject(429, count));
    assert_leads(RateLimited, 5_000, 9_000, |run, count| run.reject(503, count));
    assert_leads(RateLimited, 650, 510, |run, best_second| {
        run.open();
        run.reject(503, 5_000);
        run.series[4].ok = best_second;
    });
}

#[test]
fn an_error_page_has_no_bottleneck() {
    assert_leads(TargetCpu, 9_900, 100, |run, count| {
        run.server_uses(1.0);
        run.reject(404, count);
    });
}

#[test]
fn upstream_connections_lead_where_they_are_much_of_the_cost() {
    let proxying = |run: &mut Example, per_request, cost| {
        run.server_uses(0.6);
        run.server().cpu.us_per_request = Some(60.0);
        let app = run.add_backend("app", 0.4);
        let basis = saved::AcceptedBasis::Apportioned;
        app.accepted = Some(saved::Accepted { per_request: Some(per_request), basis, ..Default::default() });
        app.cpu.us_per_request = Some(cost);
        run.calls("nginx", "app", 5.0, 5.0);
    };
    assert_threshold(UpstreamConnections, 0.4, 0.6, |run, each| proxying(run, each, 40.0));
    assert_leads(UpstreamConnections, 700.0, 600.0, |run, cost| proxying(run, 1.0, cost));
    assert_threshold(UpstreamConnections, 3_000.0, 2_000.0, |run, cost| proxying(run, 1.0, cost));
    assert_leads(UpstreamConnections, 0.1, 0.6, |run, each| {
        run.server_uses(1.0);
        let (server, basis) = (run.server(), saved::AcceptedBasis::Apportioned);
        server.cpu.us_per_request = Some(100.0);
        server.accepted_from_itself =
            Some(saved::Accepted { per_request: Some(each), basis, ..Default::default() });
    });
    assert_leads(UpstreamConnections, 0, 1, |run, lines| run.log_error(LogErrorKind::Ports, lines));
}
