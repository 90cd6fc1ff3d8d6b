//! Each rule on both sides of its edge, as a change to one healthy run.

mod access_log;
mod bottlenecks;
mod example;
mod plans;
mod trust;

use plimsoll_model::result::{FindingId, Trust};

use super::diagnose;
use example::Example;

/// Asserts that `id` is found when `change` is given `inside`, and is not when it is given `outside`.
#[track_caller]
fn assert_edge<T: Copy>(id: FindingId, outside: T, inside: T, change: impl Fn(&mut Example, T)) {
    let found = |value| Example::with(|run| change(run, value)).ids();
    assert!(!found(outside).contains(&id), "{id} was found outside its edge");
    assert!(found(inside).contains(&id), "{id} was not found, only {:?}", found(inside));
}

/// The same for a finding that must lead.
#[track_caller]
fn assert_leads<T: Copy>(id: FindingId, outside: T, inside: T, change: impl Fn(&mut Example, T)) {
    let bottleneck = |value| diagnose(&Example::with(|run| change(run, value))).bottleneck;
    assert_ne!(bottleneck(outside), Some(id));
    assert_eq!(bottleneck(inside), Some(id));
}

#[test]
fn a_healthy_run_raises_no_alarm() {
    let closed = diagnose(&Example::with(|_| {}));
    assert_eq!(
        (closed.trust, closed.bottleneck, closed.findings.len()),
        (Trust::Good, Some(FindingId::TooLittleLoad), 1)
    );
    let open = diagnose(&Example::with(|run| {
        run.open();
        run.fail(plimsoll_model::result::ErrorKind::Status, 50);
        run.requests.unsent = 3;
        (run.generator.stalled_seconds, run.generator.longest_stall_ms) = (0.06, Some(60.0));
        run.waiting.silent_ms = Some(100.0);
    }));
    assert_eq!((open.trust, open.bottleneck, open.findings), (Trust::Good, None, vec![]));
}

#[test]
fn an_empty_run_is_invalid_and_has_no_bottleneck() {
    let verdict = diagnose(&plimsoll_model::result::Measurement::default());
    assert_eq!((verdict.trust, verdict.bottleneck), (Trust::Invalid, None));
}

#[test]
fn the_bottleneck_leads_then_doubts_then_notes() {
    let run = Example::with(|run| {
        run.server_uses(1.0);
        run.reconnects(60.0);
        run.connections.closed_by_server = run.requests.ok;
    });
    assert_eq!(run.ids(), [FindingId::ConnectionSetup, FindingId::KeepaliveRefused, FindingId::TargetCpu]);
    let idle = Example::with(|run| run.connections.closed_by_server = run.requests.ok);
    assert_eq!(idle.ids(), [FindingId::KeepaliveRefused, FindingId::TooLittleLoad]);
}

#[test]
fn a_processs_name_cannot_reach_the_terminal() {
    let verdict = diagnose(&Example::with(|run| {
        run.server_uses(1.0);
        run.server().name = "a\x1b[2J".to_owned();
    }));
    let finding = &verdict.findings[0];
    assert!(finding.evidence.starts_with("a\\u{1b}[2J used 100% of the CPU"), "{}", finding.evidence);
    assert!(!finding.advice.contains('\x1b') && !finding.subject.as_ref().unwrap().contains('\x1b'));
}

#[test]
fn another_tools_load_is_judged_from_the_stack_alone() {
    let quiet = diagnose(&Example::with(Example::foreign));
    assert_eq!((quiet.trust, quiet.findings), (Trust::Good, vec![]));
    assert_leads(FindingId::TargetCpu, 0.7, 0.99, |run, used| {
        run.foreign();
        run.server_uses(used);
    });
    assert_leads(FindingId::GeneratorCpu, 0.7, 0.99, |run, used| {
        run.foreign();
        run.host().cpu.generator_busiest_thread = Some(used);
    });
    assert_leads(FindingId::WorkerPool, 0.2, 1.0, |run, share| {
        run.foreign();
        run.listener().waiting_share = share;
        run.listener().queue.mean = 9.0;
    });
}

#[test]
fn a_tool_whose_many_threads_queue_for_a_core_is_the_limit() {
    let crowded = |run: &mut Example, waited| {
        run.foreign();
        let cpu = &mut run.host().cpu;
        (cpu.generator_cores, cpu.generator_busiest_thread) = (Some(0.8), Some(0.05));
        cpu.generator_waited = Some(waited);
    };
    assert_leads(FindingId::GeneratorCpu, 0.2, 0.6, crowded);
    let evidence = &diagnose(&Example::with(|run| crowded(run, 0.6))).findings[0].evidence;
    assert!(evidence.starts_with("The threads of the load generator used 80% of each core"), "{evidence}");
}
