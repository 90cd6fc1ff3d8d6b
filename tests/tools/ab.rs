//! ab's flags, report and files.

use crate::support::{Folder, Response, Server, assert_within, ms};
use crate::{aim, value_after};

#[test]
fn it_uses_http_1_0_on_a_connection_for_each_request() {
    let server = Server::http(|request| Response::ok().body("x".repeat(1 + request.number % 3)));
    let exit = aim(&server, "ab -n20 -c4", &[]);
    let log = server.finish();
    assert_eq!((log.request_count(), log.connection_count()), (20, 20));
    assert!(log.requests.iter().all(|request| request.version == "HTTP/1.0"));
    assert_eq!(value_after(&exit.stdout, "Complete requests:"), "20");
    assert_eq!(value_after(&exit.stdout, "Failed requests:"), "0", "a length that varies is no failure");
}

#[test]
fn the_times_reach_the_report_and_both_files() {
    let (server, folder) = (Server::http(|_| Response::ok().body("four").after(ms(20))), Folder::new());
    let exit = aim(&server, "ab -n10 -c2 -k", &["-g", &folder.path("g"), "-e", &folder.path("e")]);
    assert_eq!(server.finish().connection_count(), 2);
    assert_eq!(value_after(&exit.stdout, "Document Length:"), "4");
    assert_eq!(value_after(&exit.stdout, "Keep-Alive requests:"), "10");
    assert_within(value_after(&exit.stdout, " 50%").parse::<u64>().unwrap(), 20..);
    let (each, percentiles) = (folder.read("g"), folder.read("e"));
    assert!(each.starts_with("starttime\tseconds\tctime\tdtime\tttime\twait\n"));
    assert_eq!(each.lines().count(), 11);
    assert!(percentiles.starts_with("Percentage served,Time in ms\n0,"));
}

#[test]
fn more_users_than_requests_are_refused() {
    let server = Server::ok();
    aim(&server, "ab -n1 -c2", &[]).assert_refused(&["-c"]);
    assert_eq!(server.finish().connection_count(), 0);
}
