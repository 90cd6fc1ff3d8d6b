//! Limits at which requests wait while CPU is idle. Each is set against a healthy run that looks much the same.

use plimsoll_model::result::FindingId::{self, *};
use plimsoll_model::result::ThreadState::*;
use plimsoll_model::result::{BlindSpot, BlindSpotKind, FileLock, Sessions};

use super::example::{Example, gauge, times};
use super::{assert_leads, assert_threshold};

#[track_caller]
fn assert_blames(id: FindingId, subject: &str, change: impl FnOnce(&mut Example)) {
    assert_eq!(Example::with(change).leading(), (id, subject.to_owned()));
}

#[track_caller]
fn assert_healthy(change: impl FnOnce(&mut Example)) {
    assert_eq!(Example::with(change).ids(), [TooLittleLoad]);
}

#[test]
fn time_in_a_tier_or_a_dependency_with_nothing_full_is_no_limit() {
    assert_healthy(|run| run.is_served_by("app"));
    assert_healthy(|run| {
        run.is_served_by("app");
        run.has_backend("app", "postgres", 10.0, 9.8);
    });
    assert_healthy(|run| {
        run.is_served_by("app");
        run.calls("app", "10.0.0.7:443", 10.0, 9.8);
    });
}

#[test]
fn a_pool_is_full_when_its_connections_are_busy_and_requests_wait_beside_them() {
    assert_leads(ConnectionPool, 1.5, 2.9, |run, busy| {
        run.is_served_by("app");
        run.has_backend("app", "postgres", 3.0, busy);
    });
    // A proxy keeps idle connections beyond its limit.
    assert_blames(ConnectionPool, "haproxy", |run| {
        run.is_served_by("haproxy");
        run.has_backend("haproxy", "app", 9.0, 4.0);
    });
}

#[test]
fn a_pool_is_full_when_its_connections_are_held_in_transactions() {
    assert_leads(ConnectionPool, 0.5, 3.5, |run, idle_in_transaction| {
        run.is_served_by("app");
        run.has_backend("app", "postgres", 4.0, 0.3);
        run.tier("postgres").sessions = Some(Sessions { idle_in_transaction, ..Sessions::default() });
        run.responses_take(2.0, 10.0);
    });
}

#[test]
fn a_pool_is_full_when_another_call_never_has_more_requests_than_it_has_connections() {
    assert_leads(ConnectionPool, 8.0, 4.0, |run, most_calls| {
        run.is_served_by("java");
        run.has_backend("java", "mariadbd", 4.0, 0.2);
        run.has_backend("java", "prices", 20.0, 3.7).awaiting.as_mut().unwrap().max = most_calls;
        // An unfair pool lets some requests in at once.
        run.responses_take(4.0, 10.0);
        run.series.iter_mut().for_each(|second| second.min_ms = Some(4.0));
    });
}

#[test]
fn a_queue_for_workers_or_connections_counts_for_what_holds_them_up() {
    let stack = |run: &mut Example, waiting_for_lock| {
        run.is_served_by("gunicorn");
        run.holds("gunicorn", 4.0, 6.0);
        run.has_backend("gunicorn", "postgres", 3.0, 3.0);
        run.tier("postgres").sessions = Some(Sessions { waiting_for_lock, ..Sessions::default() });
    };
    assert_eq!(Example::with(|run| stack(run, 0.0)).ids(), [ConnectionPool]);
    assert_eq!(Example::with(|run| stack(run, 2.0)).ids(), [DatabaseLock]);
    assert_blames(WorkerPool, "gunicorn", |run| {
        run.is_served_by("gunicorn");
        run.holds("gunicorn", 7.0, 3.0);
        run.has_backend("gunicorn", "postgres", 3.0, 3.0);
    });
}

#[test]
fn streams_on_one_connection_are_followed_to_their_backend() {
    assert_blames(WorkerPool, "gunicorn", |run| {
        (run.setup.load.connections, run.setup.streams) = (1, Some(10));
        run.holds("nginx", 0.0, 1.0);
        run.has_backend("nginx", "gunicorn", 10.0, 10.0);
        run.holds("gunicorn", 8.0, 2.0);
    });
}

#[test]
fn threads_that_are_all_in_a_call_are_the_limit_and_not_their_connections() {
    let puma = |run: &mut Example, waiting_threads| {
        run.is_served_by("puma");
        run.has_backend("puma", "postgres", 3.0, 3.0);
        run.has_threads("puma", "puma srv tp", &[(Socket, 3.0), (ParkedWithTimeout, waiting_threads)]);
    };
    assert_blames(WorkerPool, "puma", |run| puma(run, 0.0));
    assert_blames(ConnectionPool, "puma", |run| puma(run, 7.0));
}

#[test]
fn parked_threads_show_a_lock_or_a_semaphore_and_sleeping_ones_do_not() {
    let java = |run: &mut Example, parked: f64| {
        run.is_served_by("java");
        run.has_threads("java", "exec", &[(Parked, parked), (ParkedWithTimeout, 10.0 - parked)]);
    };
    assert_blames(LockContention, "java", |run| java(run, 9.0));
    assert_blames(WorkerPool, "java", |run| java(run, 7.0));
    assert_healthy(|run| java(run, 0.0));
}

#[test]
fn the_timing_of_responses_shows_a_queue_where_threads_do_not() {
    let queued = |run: &mut Example, unloaded_ms| {
        run.is_served_by("app");
        run.responses_take(unloaded_ms, 10.0);
    };
    assert_blames(LockContention, "app", |run| queued(run, 1.0));
    assert_blames(WorkerPool, "app", |run| queued(run, 3.0));
    assert_blames(RateLimited, "app", |run| queued(run, 0.3));
    assert_leads(RateLimited, 1_020, 1_002, |run, best_second| {
        queued(run, 0.3);
        run.series[4].ok = best_second;
    });
    // Each thread sleeps until its turn has come.
    let sleeping = Example::with(|run| {
        queued(run, 3.0);
        run.has_threads("app", "app", &[(Sleeping, 10.0)]);
    });
    assert_eq!(sleeping.leading(), (WorkerPool, "app".to_owned()));
    assert!(sleeping.verdict().accounting.unwrap().limit().unwrap().1.requests > 9.0);
    // Its first response was as slow as the rest.
    assert_blames(LockContention, "app", |run| {
        queued(run, 10.0);
        run.histograms.response_gap = times(&[(10_000, 1.0)]);
    });
    assert_blames(SlowBackend, "10.0.0.7:443", |run| {
        queued(run, 3.0);
        run.calls("app", "10.0.0.7:443", 10.0, 9.8);
    });
    // Behind a full pool, less even spacing is enough.
    assert_leads(DatabaseLock, 0.2, 0.6, |run, shortest_gap_ms| {
        queued(run, 10.0);
        run.has_backend("app", "mariadbd", 7.0, 6.8);
        run.histograms.response_gap = times(&[(5_000, shortest_gap_ms), (5_000, 2.0 - shortest_gap_ms)]);
    });
    assert_blames(DatabaseLock, "mariadbd", |run| {
        queued(run, 1.0);
        run.has_backend("app", "mariadbd", 10.0, 9.8);
    });
}

#[test]
fn a_queue_in_a_tier_whose_backends_are_hidden_is_not_given_a_cause() {
    let run = Example::with(|run| {
        run.is_served_by("app");
        run.responses_take(1.0, 10.0);
        let (host, reason, remedy) = (Some("local".to_owned()), String::new(), "run as root".to_owned());
        run.stack.as_mut().unwrap().unseen.push(BlindSpot {
            kind: BlindSpotKind::Descriptors,
            host,
            reason,
            remedy,
        });
    });
    assert_eq!((run.verdict().bottleneck, run.ids()), (None, vec![ServerSaturated]));
    assert!(run.verdict().findings[0].advice.starts_with("Run as root."));
}

#[test]
fn a_file_lock_is_the_programs_unless_it_is_sqlites() {
    let locked = |run: &mut Example, is_sqlite, held_share, waiting| {
        run.is_served_by("app");
        run.server().file_locks.push(FileLock { path: None, is_sqlite, held_share, waiting });
    };
    assert_leads(LockContention, 0.5, 8.0, |run, waiting| locked(run, false, 1.0, waiting));
    assert_leads(DatabaseLock, 0.3, 0.8, |run, held| locked(run, true, held, 0.0));
}

#[test]
fn an_event_loop_that_sleeps_is_blocked_and_a_worker_that_sleeps_is_taken() {
    assert_blames(BlockedEventLoop, "app", |run| {
        run.is_served_by("app");
        run.holds("app", 6.0, 4.0);
        run.has_threads("app", "main", &[(Sleeping, 1.0)]);
    });
    assert_blames(WorkerPool, "app", |run| {
        run.is_served_by("app");
        run.holds("app", 0.0, 1.0);
        (run.listener().queue, run.listener().waiting_share) = (gauge(9.0), 1.0);
        run.has_threads("app", "main", &[(Sleeping, 1.0)]);
    });
    // A thread that waits while nothing is unread holds up nobody.
    assert_healthy(|run| {
        run.is_served_by("uvicorn");
        run.has_threads("uvicorn", "main", &[(ParkedWithTimeout, 1.0), (Polling, 2.0)]);
    });
    // Go parks its first thread like any other.
    assert_healthy(|run| {
        run.is_served_by("app");
        run.has_threads("app", "main", &[(Parked, 1.0)]).wakeups_per_second = 100.0;
        run.has_threads("app", "app", &[(Parked, 3.0), (Polling, 1.0)]);
    });
}

#[test]
fn a_proxy_that_leaves_connections_unaccepted_has_a_limit_on_them() {
    assert_blames(ServerConnectionLimit, "haproxy", |run| {
        run.is_served_by("haproxy");
        run.holds("haproxy", 0.0, 2.0);
        (run.listener().queue, run.listener().waiting_share) = (gauge(8.0), 1.0);
    });
}

fn behind_a_balancer(run: &mut Example, replicas: [(f64, f64); 3]) {
    run.is_served_by("nginx");
    for (name, (requests, per_second)) in ["app", "app #2", "app #3"].into_iter().zip(replicas) {
        run.has_backend("nginx", name, 30.0, requests).round_trips_per_second = Some(per_second);
    }
}

#[test]
fn a_replica_is_odd_if_it_is_slower_and_not_if_it_is_given_more() {
    let slow = Example::with(|run| behind_a_balancer(run, [(1.0, 333.0), (8.0, 333.0), (1.0, 333.0)]));
    assert_eq!(slow.leading(), (UnevenBackends, "app #2".to_owned()));
    assert!(slow.verdict().findings[0].evidence.contains("127.0.0.1:9001"));
    assert_healthy(|run| behind_a_balancer(run, [(1.0, 100.0), (8.0, 800.0), (1.0, 100.0)]));
    assert_healthy(|run| behind_a_balancer(run, [(0.0, 0.0), (10.0, 1_000.0), (0.0, 0.0)]));
    assert_healthy(|run| behind_a_balancer(run, [(3.0, 333.0), (4.0, 333.0), (3.0, 333.0)]));
}

#[test]
fn a_full_replica_beside_idle_copies_is_a_matter_of_balancing() {
    assert_leads(UnevenBackends, 0, 2, |run, idle_copies| {
        run.is_served_by("nginx");
        run.has_backend("nginx", "app", 10.0, 10.0);
        run.holds("app", 7.0, 3.0);
        run.tier("app").idle_copies = idle_copies;
    });
}

/// The one core is full, and postgres takes most of it.
fn with_a_busy_store(run: &mut Example, statements: f64, cpu_ms: f64) {
    run.is_served_by("app");
    run.add_backend("postgres", 0.85).cpu.us_per_request = Some(cpu_ms * 1e3);
    run.holds("postgres", 0.0, 9.0);
    run.calls("app", "postgres", 10.0, 9.0).round_trips_per_second = Some(statements * 1e3);
}

#[test]
fn what_a_stores_cpu_is_spent_on_goes_before_the_cpu() {
    assert_eq!(Example::with(|run| with_a_busy_store(run, 2.0, 0.8)).ids(), [TargetCpu]);
    assert_blames(SlowQuery, "postgres", |run| with_a_busy_store(run, 2.0, 30.0));
    assert_blames(ChattyBackend, "app", |run| with_a_busy_store(run, 40.0, 4.0));
    assert_blames(UpstreamConnections, "app", |run| {
        with_a_busy_store(run, 2.0, 8.0);
        run.server().edges[0].kept_share = Some(0.0);
    });
}

#[test]
fn the_collector_and_the_compiler_are_known_by_their_threads() {
    let jvm = |run: &mut Example, thread, cores| {
        run.is_served_by("java");
        run.server_uses(0.95);
        run.has_threads("java", thread, &[(Running, 1.0)]).cores = cores;
    };
    assert_leads(GarbageCollection, 0.1, 0.6, |run, cores| jvm(run, "GC Thread", cores));
    assert_leads(ConnectionPool, 0.0, 0.7, |run, cores| {
        jvm(run, "C2 CompilerThre", cores);
        run.has_backend("java", "postgres", 3.0, 3.0);
    });
}

#[test]
fn a_quota_that_the_load_generator_uses_up_is_not_the_servers_limit() {
    let sharing = |run: &mut Example, includes_generator| {
        let quota = plimsoll_model::result::CpuQuota {
            cores: 1.0,
            periods: 100,
            throttled_periods: 90,
            includes_generator,
            ..Default::default()
        };
        run.server().cpu_quota = Some(quota);
    };
    assert_threshold(SharedCpu, false, true, sharing);
    assert_leads(CpuQuota, true, false, sharing);
}
