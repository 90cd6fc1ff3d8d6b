//! Runs whose load another tool sent.

use plimsoll_model::result::FindingId::{self, *};
use plimsoll_model::result::{HostSample, LogErrorKind, Status, TierSample, Trust};

use super::example::Example;
use crate::diagnose_watched;

#[track_caller]
fn assert_leads<T: Copy>(id: FindingId, outside: T, inside: T, change: impl Fn(&mut Example, T)) {
    let bottleneck = |value| Example::with(|run| change(run, value)).watched_verdict().bottleneck;
    assert_ne!(bottleneck(outside), Some(id));
    assert_eq!(bottleneck(inside), Some(id));
}

#[test]
fn the_stack_and_its_logs_are_enough_for_a_verdict() {
    let quiet = Example::with(|_| {}).watched_verdict();
    assert_eq!((quiet.trust, quiet.findings), (Trust::Good, vec![]));
    assert_leads(TargetCpu, 0.7, 0.99, Example::server_uses);
    assert_leads(GeneratorCpu, 0.7, 0.99, |run, used| run.host().cpu.generator_busiest_thread = Some(used));
    assert_leads(WorkerPool, 0.2, 1.0, |run, share| {
        run.listener().waiting_share = share;
        run.listener().queue.mean = 9.0;
    });
    assert_leads(RateLimited, 0, 1, |run, lines| run.log_error(LogErrorKind::RateLimit, lines));
    assert_leads(AcceptQueue, 2, 3, |run, drops| run.listener().drops = Some(drops));
}

#[test]
fn an_access_log_shows_errors_and_redirects() {
    let verdict = |status, ok, failed| {
        let mut run = Example::with(|_| {}).watched();
        (run.requests.ok, run.requests.failed) = (Some(ok), Some(failed));
        run.statuses.insert(Status(status), ok + failed);
        let verdict = diagnose_watched(&run);
        (verdict.trust, verdict.findings.first().map(|finding| finding.id))
    };
    assert_eq!(verdict(200, 100, 0), (Trust::Good, None));
    assert_eq!(verdict(302, 100, 0), (Trust::Doubtful, Some(OnlyRedirects)));
    assert_eq!(verdict(500, 0, 100), (Trust::Invalid, Some(MostlyErrors)));
    assert_eq!(verdict(200, 0, 0), (Trust::Invalid, None));
}

#[test]
fn a_tool_whose_many_threads_queue_for_a_core_is_the_limit() {
    let crowded = |run: &mut Example, waited| {
        let cpu = &mut run.host().cpu;
        (cpu.generator_cores, cpu.generator_busiest_thread) = (Some(0.8), Some(0.05));
        cpu.generator_waited = Some(waited);
    };
    assert_leads(GeneratorCpu, 0.2, 0.6, crowded);
    let evidence = &Example::with(|run| crowded(run, 0.6)).watched_verdict().findings[0].evidence;
    assert!(evidence.starts_with("The threads of the load generator used 80% of each core"), "{evidence}");
}

#[test]
fn a_tools_slow_start_does_not_hide_a_saturated_server() {
    assert_leads(TargetCpu, 0.7, 1.0, |run, used| {
        run.server_uses(0.55 * used);
        for (at, part) in (0..).zip([0.0, 0.0, 0.0, 0.5, 1.0, 1.0, 1.0, 1.0, 1.0, 0.0]) {
            run.host().series.push(HostSample { at: at.into(), seconds: 1.0, ..Default::default() });
            run.server().series.push(TierSample { cpu: Some(part * used), ..Default::default() });
        }
    });
}
