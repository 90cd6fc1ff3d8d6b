//! Real files, rotated as logrotate does it, read directly and through a real shell.

use std::fs::{self, OpenOptions};
use std::io::Write;

use plimsoll_model::result::{AccessLog, LogErrorKind, Rotation, Status};

use super::clocks::now;
use super::*;

fn both_ways() -> Vec<Machine> {
    let shell = || Machine::through("shell".to_owned(), std::process::Command::new("sh")).unwrap();
    std::iter::once(Machine::local()).chain(cfg!(target_os = "linux").then(shell)).collect()
}

struct Server {
    folder: tempfile::TempDir,
    written: std::cell::Cell<u32>,
}

impl Server {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("it's $(a) log ").tempdir().unwrap();
        let server = Self { folder, written: 0.into() };
        server.append("", "");
        server
    }

    fn path(&self, suffix: &str) -> String {
        format!("{}/site.log{suffix}", self.folder.path().display())
    }

    fn append(&self, suffix: &str, text: &str) {
        let mut file = OpenOptions::new().create(true).append(true).open(self.path(suffix)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    fn line(&self, at: f64, status: u16, agent: &str) -> String {
        let serial = self.written.replace(self.written.get() + 1);
        format!("::1 - - [{at}] \"GET /{serial} HTTP/1.1\" {status} 10 \"-\" \"{agent}\"\n")
    }

    fn serve(&self, suffix: &str, requests: usize) {
        (0..requests).for_each(|_| self.append(suffix, &self.line(now(), 200, "plimsoll/1")));
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn copy_truncate(&self) {
        fs::copy(self.path(""), self.path(".1")).unwrap();
        fs::write(self.path(""), "").unwrap();
    }

    fn logged(&self, machine: Machine, responses: u64, run: impl Fn(&Self)) -> AccessLog {
        let mut watch = LogWatch::open(&[machine], &[self.path("")], &[]).unwrap();
        run(self);
        let expected = Expected { responses: Some(responses), agents: vec!["plimsoll".to_owned()] };
        watch.finish(&expected).access.remove(0)
    }
}

/// Checks that `run` is seen to log 30 requests, whether or not the log held lines before.
fn assert_complete(rotation: Option<Rotation>, run: impl Fn(&Server)) {
    for before in [0, 12] {
        for machine in both_ways() {
            let server = Server::new();
            server.serve("", before);
            server.serve(".1", 7);
            server.rename(".1", ".9");
            let log = server.logged(machine, 30, &run);
            assert_eq!((log.requests, log.bytes, log.rotation, log.gap), (30, Some(300), rotation, None));
            assert_eq!(log.per_second.iter().sum::<u64>(), 30);
        }
    }
}

#[test]
fn only_what_was_written_after_the_mark_counts() {
    assert_complete(None, |server| server.serve("", 30));
}

#[test]
fn a_renamed_log_is_followed_through_two_rotations() {
    assert_complete(Some(Rotation::Rename), |server| {
        server.serve("", 10);
        server.rename("", ".1");
        server.serve(".1", 5);
        server.serve("", 5);
        server.rename(".1", ".2");
        server.rename("", ".1");
        server.serve("", 10);
    });
}

#[test]
fn a_truncated_log_is_followed_into_its_copy_even_when_it_has_grown_past_the_mark() {
    assert_complete(Some(Rotation::CopyTruncate), |server| {
        server.serve("", 5);
        server.copy_truncate();
        server.serve("", 25);
    });
}

#[test]
fn a_backup_is_not_counted_twice() {
    assert_complete(None, |server| {
        server.serve("", 10);
        fs::copy(server.path(""), server.path(".bak")).unwrap();
        server.serve("", 20);
    });
}

#[test]
fn a_deleted_log_is_still_read_locally() {
    let log = Server::new().logged(Machine::local(), 9, |server| {
        server.serve("", 4);
        fs::remove_file(server.path("")).unwrap();
        server.serve("", 5);
    });
    assert_eq!((log.requests, log.gap), (9, None));
}

#[test]
fn lost_lines_are_reported() {
    for machine in both_ways() {
        let server = Server::new();
        server.serve("", 3);
        let log = server.logged(machine, 9, |server| {
            server.serve("", 4);
            server.copy_truncate();
            server.rename(".1", ".1.gz");
            server.serve("", 5);
        });
        assert_eq!(log.requests, 5);
        assert!(log.gap.unwrap().contains("compressed or gone"));
    }
}

#[test]
fn lines_that_are_not_the_runs_are_counted_separately() {
    let server = Server::new();
    server.append("", "::1 - - [half a li");
    let log = server.logged(Machine::local(), 2, |server| {
        server.append("", "ne]\nnot a log line\n");
        server.append("", &server.line(now() - 30.0, 200, "plimsoll/1"));
        server.append("", &server.line(now(), 200, "health-check"));
        server.append("", &server.line(now() + 1e9, 499, "plimsoll/1"));
        server.serve("", 2);
    });
    assert_eq!((log.requests, log.other_clients, log.earlier_lines, log.unreadable_lines), (3, 1, 1, 1));
    assert_eq!(log.statuses, [(Status(200), 2), (Status(499), 1)].into());
    assert_eq!(log.per_second.iter().sum::<u64>(), 2);
}

#[test]
fn a_header_from_before_the_run_names_the_columns() {
    for machine in both_ways() {
        let server = Server::new();
        server.append("", "#Version: 1.0\n#Fields: sc-status cs-method cs-uri\n200 GET /earlier\n");
        let log = server.logged(machine, 1, |server| {
            server.append("", "404 GET /a\n2026/03/01 12:00:00 [error] 7#7: *1 open() failed\n");
        });
        assert_eq!((log.statuses, log.other_lines, log.unreadable_lines), ([(Status(404), 1)].into(), 1, 0));
    }
}

#[test]
fn every_line_counts_when_none_names_our_agent() {
    let log = Server::new().logged(Machine::local(), 1, |server| {
        server.append("", &server.line(now(), 200, "a-proxy"));
    });
    assert_eq!((log.requests, log.other_clients), (1, 0));
}

#[test]
fn a_short_log_is_waited_for() {
    let server = Server::new();
    let mut written = server.line(now(), 200, "plimsoll/1");
    let buffered = written.split_off(20);
    let log = server.logged(Machine::local(), 1, |server| {
        server.append("", &written);
        let mut file = OpenOptions::new().append(true).open(server.path("")).unwrap();
        let buffered = buffered.clone();
        std::thread::spawn(move || {
            std::thread::sleep(POLL_INTERVAL);
            file.write_all(buffered.as_bytes())
        });
    });
    assert_eq!((log.requests, log.unreadable_lines), (1, 0));
}

#[test]
fn a_log_that_cannot_be_read_is_refused_before_the_run() {
    for machine in both_ways() {
        let (server, machines) = (Server::new(), [machine]);
        let missing = LogWatch::open(&machines, &[server.path(".none")], &[]).err().unwrap();
        assert!(missing.cause.starts_with("--access-log: there is no file"), "{missing}");
        let folder =
            LogWatch::open(&machines, &[], &[server.folder.path().display().to_string()]).err().unwrap();
        assert!(folder.cause.ends_with("not a regular file"), "{folder}");
    }
}

#[test]
fn an_error_log_counts_once_and_from_each_mark() {
    for machine in both_ways() {
        let server = Server::new();
        let mut watch = LogWatch::open(std::slice::from_ref(&machine), &[], &[server.path("")]).unwrap();
        let path = format!("{}/./site.log", server.folder.path().display());
        watch.add_found(&machine, &path, 0);
        server.append("", "accept4() failed (24: Too many open files)\n");
        watch.mark();
        server.append("", &"8 worker_connections are not enough\nsomething else\n".repeat(2));
        let logs = watch.finish(&Expected::default());
        assert_eq!(logs.errors.iter().map(|log| log.lines).collect::<Vec<_>>(), [4]);
        assert_eq!(logs.first_error(LogErrorKind::Connections).unwrap().lines, 2);
        assert_eq!(logs.first_error(LogErrorKind::Descriptors), None);

        fs::remove_file(server.path("")).unwrap();
        watch.mark();
        assert!(watch.finish(&Expected::default()).errors[0].gap.is_some());
    }
}

#[test]
fn a_clock_that_is_set_during_the_run_loses_no_line() {
    for step in [-3_600.0, 1e9] {
        let server = Server::new();
        let mut watch = LogWatch::open(&[Machine::local()], &[server.path("")], &[]).unwrap();
        let (_, marked) = &mut watch.access[0];
        (marked.ours, marked.servers) = (marked.ours - step, marked.servers - step);
        server.append("", &server.line(now() - step, 200, "plimsoll/1"));
        server.serve("", 2);
        let log = watch.finish(&Expected { responses: Some(3), ..Expected::default() }).access.remove(0);
        assert_eq!((log.requests, log.earlier_lines, log.per_second.len()), (3, 0, 0));
    }
}
