//! Each rule on both sides of its threshold, as a change to one healthy run.

mod access_log;
mod accounting;
mod bottlenecks;
mod example;
mod plans;
mod queues;
mod trust;
mod waits;
mod watched;

use plimsoll_model::result::{FindingId, Trust};

use super::diagnose;
use example::Example;

/// Asserts that `id` is found when `change` is given `inside`, and is not when it is given `outside`.
#[track_caller]
fn assert_threshold<T: Copy>(id: FindingId, outside: T, inside: T, change: impl Fn(&mut Example, T)) {
    let found = |value| Example::with(|run| change(run, value)).ids();
    assert!(!found(outside).contains(&id), "{id} was found on the wrong side of its threshold");
    assert!(found(inside).contains(&id), "{id} was not found, only {:?}", found(inside));
}

/// The same for a finding that must lead.
#[track_caller]
fn assert_leads<T: Copy>(id: FindingId, outside: T, inside: T, change: impl Fn(&mut Example, T)) {
    let bottleneck = |value| Example::with(|run| change(run, value)).verdict().bottleneck;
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
fn a_process_name_cannot_reach_the_terminal() {
    let verdict = diagnose(&Example::with(|run| {
        run.server_uses(1.0);
        run.server().name = "a\x1b[2J".to_owned();
    }));
    let finding = &verdict.findings[0];
    assert!(finding.evidence.starts_with("a\\u{1b}[2J used 100% of a core"), "{}", finding.evidence);
    assert!(!finding.advice.contains('\x1b') && !finding.subject.as_ref().unwrap().contains('\x1b'));
}
