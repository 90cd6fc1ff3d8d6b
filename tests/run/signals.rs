//! A run that is interrupted or paused from outside.

use std::thread::sleep;
use std::time::Instant;

use plimsoll_model::result::{EndedBy, FindingId, Trust};
use rustix::process::Signal;

use crate::support::{Folder, Response, Server, assert_within, ms, on_each_driver};

#[test]
fn ctrl_c_gives_a_whole_result_at_once_while_every_request_hangs() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::never());
        let running = io.run(&server.url(), "-c 4 -t 2 -d 50s --timeout 50s --json -").start();
        server.wait_for_requests(4);
        let pressed = Instant::now();
        running.signal(Signal::INT);
        let ran = running.wait().result();
        assert_within(pressed.elapsed(), ..ms(3_000));
        assert_eq!((ran.exit.code, ran.interrupted, ran.ended_by), (Some(130), true, EndedBy::Signal));
        assert_eq!((ran.requests.unfinished, ran.requests.failed), (4, 0));
        assert_within(ran.seconds, 0.0..ran.exit.elapsed.as_secs_f64());
    });
}

#[test]
fn a_signal_still_writes_the_file_and_the_summary() {
    on_each_driver(|io| {
        for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
            let (server, folder) = (Server::ok(), Folder::new());
            let running = io.run(&server.url(), "-r 100 -d 50s --json").args([folder.path("r.json")]).start();
            server.wait_for_requests(10);
            running.signal(signal);
            let exit = running.wait();
            let saved: serde_json::Value = serde_json::from_str(&folder.read("r.json")).unwrap();
            assert_eq!(saved["interrupted"], true);
            assert_within(saved["requests"]["sent"].as_u64(), server.finish().request_count()..);
            assert_within(saved["requests"]["unsent"].as_u64(), ..100);
            assert!(exit.stdout.to_lowercase().contains("interrupted"));
            assert_within(exit.code, 130..=143);
        }
    });
}

#[test]
fn ctrl_c_in_the_warm_up_measures_nothing() {
    on_each_driver(|io| {
        let server = Server::ok();
        let running = io.run(&server.url(), "-r 100 --warmup 50s -d 5s --json -").start();
        server.wait_for_requests(3);
        running.signal(Signal::INT);
        let ran = running.wait().result();
        assert_eq!((ran.exit.code, ran.requests.sent, ran.requests.ok_per_second), (Some(130), 0, None));
        let warmup = ran.warmup.as_ref().unwrap();
        assert_within(warmup.requests.sent, 3..);
        assert_within(warmup.seconds, ..ran.exit.elapsed.as_secs_f64());
    });
}

#[test]
fn a_second_ctrl_c_ends_a_process_that_cannot_finish_its_output() {
    on_each_driver(|io| {
        let (_reader, mut writer) = std::io::pipe().unwrap();
        fill(&mut writer);
        let server = Server::http(|_| Response::never());
        let running = io.run(&server.url(), "-c 1 -d 50s --json -").stdout(writer).start();
        server.wait_for_requests(1);
        running.signal(Signal::INT);
        // The connection's end shows that the first signal has been handled.
        server.finish();
        // A signal that follows at once is treated as a duplicate of the first.
        std::thread::sleep(ms(300));
        running.signal(Signal::INT);
        assert_eq!(running.wait().code, Some(130));
    });
}

/// Leaves the pipe so full that the next write blocks.
fn fill(pipe: &mut std::io::PipeWriter) {
    use std::io::Write;
    rustix::io::ioctl_fionbio(&pipe, true).unwrap();
    while pipe.write(&[0; 512]).is_ok() {}
    rustix::io::ioctl_fionbio(&pipe, false).unwrap();
}

#[test]
fn a_paused_generator_ends_on_time_and_is_named_as_the_cause() {
    on_each_driver(|io| {
        for load in ["-r 100", "-c 2"] {
            let server = Server::http(|_| Response::ok().after(ms(5)));
            let running = io.run(&server.url(), "-d 1.5s --json -").flags(load).start();
            server.wait_for_requests(5);
            running.signal(Signal::STOP);
            sleep(ms(800));
            running.signal(Signal::CONT);
            let ran = running.wait().result();
            assert_within(ran.seconds, 1.5..2.2);
            assert_within(ran.generator.longest_stall_ms, 600.0..);
            assert_eq!(ran.requests.failed, 0);
            assert!(ran.finding(FindingId::LoadNotDelivered).is_some());
            assert_ne!(ran.result.verdict.trust, Trust::Good);
        }
    });
}
