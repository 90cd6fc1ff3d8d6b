//! The live view, on a pseudo-terminal whose screen an emulator keeps.

use std::fs::File;
use std::io::Read as _;
use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Action, Winsize};

use crate::support::{Folder, Plimsoll, Response, Running, Server, ms, wait_until};

struct Terminal {
    device: File,
    emulator: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    fn new() -> Self {
        let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
        let name = pty::ptsname(&controller, Vec::new()).unwrap().into_string().unwrap();
        let device = File::options().write(true).open(name).unwrap();
        let terminal = Self { device, emulator: Arc::default() };
        terminal.resize(120, 70);
        let (emulator, mut controller, mut bytes) =
            (Arc::clone(&terminal.emulator), File::from(controller), [0; 65_536]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = controller.read(&mut bytes) {
                emulator.lock().unwrap().process(&bytes[..length]);
            }
        });
        terminal
    }

    fn resize(&self, ws_col: u16, ws_row: u16) {
        self.emulator.lock().unwrap().screen_mut().set_size(ws_row, ws_col);
        termios::tcsetwinsize(&self.device, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    fn start(&self, command: Plimsoll) -> Running {
        let device = || self.device.try_clone().unwrap();
        command.env("TERM", "xterm").stdout(device()).stderr(device()).start()
    }

    /// Waits until the view, or else the ordinary screen with its cursor, shows all the words.
    #[track_caller]
    fn wait_for_text(&self, in_view: bool, words: &[&str]) {
        wait_until(&format!("{words:?} are shown"), || {
            let emulator = self.emulator.lock().unwrap();
            let (screen, shown) = (emulator.screen(), emulator.screen().contents());
            (screen.alternate_screen(), screen.hide_cursor()) == (in_view, in_view)
                && words.iter().all(|word| shown.contains(word))
        });
    }
}

fn long_run(server: &Server) -> Plimsoll {
    Plimsoll::new().env("NO_COLOR", "").args([server.url()]).flags("-r 50 -d 100s")
}

#[test]
fn the_view_follows_the_run_and_the_size_and_then_leaves_the_summary() {
    let (server, terminal) = (Server::http(|_| Response::status(503)), Terminal::new());
    let running = terminal.start(long_run(&server));
    terminal.wait_for_text(
        true,
        &[&server.url(), "of 1:40", "Latency", "× status", "plimsoll ", "mostly-errors"],
    );
    terminal.resize(40, 3);
    terminal.wait_for_text(true, &["0 req/s  p99"]);
    terminal.resize(120, 60);
    terminal.wait_for_text(true, &["Latency", "Ctrl-C"]);
    running.signal(Signal::INT);
    assert_eq!(running.wait().code, Some(130));
    terminal.wait_for_text(false, &["first status error", "interrupted", "Trust"]);
}

#[test]
fn a_study_shows_its_trials_and_prints_them_at_the_end() {
    let (server, terminal, folder) = (Server::ok(), Terminal::new(), Folder::new());
    let sweep = Plimsoll::new().env("NO_COLOR", "").env("XDG_STATE_HOME", folder.root());
    let running =
        terminal.start(sweep.args(["sweep", &server.url()]).flags("-r 10,20 --trial 1s --repeats 50"));
    terminal.wait_for_text(true, &["Finished", "10/s for 1 s", "left"]);
    running.signal(Signal::TERM);
    running.wait();
    terminal.wait_for_text(false, &["10/s for 1 s", "--resume"]);
}

#[test]
fn the_terminal_is_restored_when_the_run_is_suspended_or_ended() {
    let (server, terminal) = (Server::ok(), Terminal::new());
    let running = terminal.start(long_run(&server));
    terminal.wait_for_text(true, &["ok req/s"]);
    running.signal(Signal::TSTP);
    terminal.wait_for_text(false, &["for 100 s"]);
    // It stops itself only after it has left the screen.
    wait_until("the view is back", || {
        running.signal(Signal::CONT);
        terminal.emulator.lock().unwrap().screen().alternate_screen()
    });
    running.signal(Signal::HUP);
    assert_eq!(running.wait().code, Some(130));
    terminal.wait_for_text(false, &["for 100 s"]);
}

#[test]
fn a_terminal_that_takes_no_output_delays_neither_the_load_nor_the_result() {
    let (server, terminal, folder) = (Server::ok(), Terminal::new(), Folder::new());
    let running = terminal.start(long_run(&server).args(["--json", &folder.path("r.json")]));
    terminal.wait_for_text(true, &["ok req/s"]);
    termios::tcflow(&terminal.device, Action::OOff).unwrap();
    server.wait_for_requests(150);
    running.signal(Signal::INT);
    wait_until("the result is saved", || folder.names() == ["r.json"]);
    termios::tcflow(&terminal.device, Action::OOn).unwrap();
    assert_eq!(running.wait().code, Some(130));
    terminal.wait_for_text(false, &["Trust"]);
}

#[test]
fn no_color_gives_plain_lines() {
    let (server, terminal) = (Server::http(|_| Response::ok().after(ms(1))), Terminal::new());
    let _running = terminal.start(long_run(&server).env("NO_COLOR", "1"));
    terminal.wait_for_text(false, &["0:01 of 1:40", "0:02 of 1:40", "0 failed"]);
}
