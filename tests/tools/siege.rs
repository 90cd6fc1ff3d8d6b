//! siege's flags, settings and lists.

use crate::lines;
use crate::support::{Exit, Folder, Plimsoll, Response, Server};

fn siege(folder: &Folder, settings: &str, list: &str, flags: &str) -> Exit {
    let files = ["-R", &folder.write("siegerc", settings), "-f", &folder.write("urls.txt", list)];
    Plimsoll::new().flags("siege").args(files).flags(flags).exit()
}

#[test]
fn bodies_arrive_whole() {
    let (server, folder) = (Server::ok(), Folder::new());
    let (url, file) = (server.url_of("/p"), folder.write("f.json", "{\"a\": 1}"));
    let list = format!(
        "\u{feff}U={url}\r\n\r\n$U POST price=$5&n=$HOME\r\n$U POST <a>1</a>\r\n$U POST < {file}\r\n"
    );
    let exit = siege(&folder, "json_output = true", &list, "-c1 -r once");
    assert_eq!(exit.json()["transactions"], 3);
    assert_eq!(
        lines(&server.finish()),
        ["POST /p price=$5&n=$HOME", "POST /p <a>1</a>", "POST /p {\"a\": 1}"]
    );
}

#[test]
fn a_missing_body_stops_before_any_load() {
    let server = Server::ok();
    let list = format!("{0}\n{0} POST < gone.json", server.url_of("/"));
    siege(&Folder::new(), "", &list, "-c1 -r2").assert_refused(&["urls.txt:2", "gone.json"]);
    assert_eq!(server.finish().connection_count(), 0);
}

#[test]
fn its_settings_fetch_assets_and_close_connections() {
    let server =
        Server::http(|_| Response::ok().header("content-type", "text/html").body("<img src=/i.png>"));
    siege(&Folder::new(), "parser = true\nconnection = close", &server.url_of("/"), "-c2 -r1");
    let log = server.finish();
    assert_eq!(lines(&log).iter().filter(|line| *line == "GET /i.png").count(), 2);
    assert_eq!((log.request_count(), log.connection_count()), (4, 4));
}

#[test]
fn a_bare_time_is_minutes_and_too_many_failures_end_it() {
    let server = Server::http(|_| Response::status(500));
    let result = siege(&Folder::new(), "failures = 5", &server.url_of("/"), "-c1 -t 10 --json -").json();
    assert_eq!(result["ended_by"], "rule");
    assert!(result["setup"].to_string().contains(":600.0"), "it was to last ten minutes");
}

#[test]
fn its_debugging_is_refused_with_what_to_use_instead() {
    crate::aim(&Server::ok(), "siege -D", &[]).assert_refused(&["-D", "-g"]);
}
