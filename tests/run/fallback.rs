//! Choosing a back end, also where a container's seccomp profile blocks io_uring.

use rustix::io::Errno;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::{IoDriver, Plimsoll, Server, on_each_driver};

// These numbers are the same on every architecture that seccompiler knows.
const IO_URING_SETUP: i64 = 425;
const IO_URING_ENTER: i64 = 426;
const IO_URING_REGISTER: i64 = 427;

/// Runs `start` on a thread where `call` fails with `error`, as it will in any process that the thread starts.
fn with_blocked<T: Send>(call: i64, error: Errno, start: impl FnOnce() -> T + Send) -> T {
    let refuse = SeccompAction::Errno(error.raw_os_error() as u32);
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new([(call, Vec::new())].into(), SeccompAction::Allow, refuse, architecture);
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    std::thread::scope(|scope| {
        let confined = scope.spawn(|| {
            seccompiler::apply_filter(&program).unwrap();
            start()
        });
        confined.join().unwrap()
    })
}

#[test]
fn the_result_names_the_back_end_that_was_asked_for() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-n 1").result();
        assert_eq!((ran.generator.io.as_str(), &ran.generator.io_fallback), (io.name(), &None));
    });
}

#[test]
fn io_uring_is_the_default_where_it_works() {
    if IoDriver::Uring.is_available() {
        let server = Server::ok();
        assert_eq!(Plimsoll::new().args(["run", &server.url(), "-n", "1"]).result().generator.io, "uring");
    }
}

#[test]
fn a_blocked_io_uring_falls_back_to_poll_and_says_why() {
    for (call, error) in [
        (IO_URING_SETUP, Errno::PERM),
        (IO_URING_SETUP, Errno::NOSYS),
        (IO_URING_ENTER, Errno::PERM),
        // How a kernel too old for provided buffers answers.
        (IO_URING_REGISTER, Errno::INVAL),
    ] {
        let server = Server::ok();
        let ran = with_blocked(call, error, || {
            Plimsoll::new().args(["run", &server.url()]).flags("-n 20").result()
        });
        ran.assert_all_ok(20);
        assert_eq!(ran.generator.io, "poll");
        assert!(ran.generator.io_fallback.is_some());
        assert_eq!(server.finish().request_count(), 20);
    }
}

#[test]
fn insisting_on_a_blocked_io_uring_is_refused() {
    let server = Server::ok();
    let exit =
        with_blocked(IO_URING_SETUP, Errno::PERM, || IoDriver::Uring.run(&server.url(), "-n 1").exit());
    exit.assert_refused(&["io_uring", "poll"]);
    assert_eq!(server.finish().connection_count(), 0);
}
