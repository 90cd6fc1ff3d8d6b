//! `--page`: which assets are fetched, and what each kind of visitor keeps.

use crate::support::{IoDriver, Log, Request, Response, Server, on_each_driver};

fn site(request: &Request) -> Response {
    let html =
        "<link rel=stylesheet href=s.css><img src=a.png><img src=/a.png><img src=//elsewhere.test/b.png>";
    let response = match &request.target[..] {
        "/" => Response::ok().header("content-type", "text/html").header("set-cookie", "seen=1").body(html),
        "/s.css" => {
            Response::ok().header("cache-control", "max-age=600").body("p { background: url(c.png) }")
        }
        _ if request.header("if-none-match") == ["\"1\""] => {
            Response::status(304).header("content-encoding", "gzip")
        }
        _ => Response::ok(),
    };
    if request.target.ends_with(".png") { response.header("etag", "\"1\"") } else { response }
}

fn times(log: &Log) -> [usize; 4] {
    ["/", "/s.css", "/a.png", "/c.png"]
        .map(|path| log.requests.iter().filter(|request| request.target == path).count())
}

#[test]
fn each_asset_is_fetched_once_for_each_page_and_none_from_another_host() {
    on_each_driver(|io| {
        let server = Server::http(site);
        let ran = io.run(&server.url(), "--page -c 1 -n 5").result();
        ran.assert_all_ok(20);
        assert_eq!(
            (ran.pages.as_ref().unwrap().ok, &ran.skipped[0].origin[..], ran.skipped[0].count),
            (5, "http://elsewhere.test", 5)
        );
        let log = server.finish();
        assert_eq!((times(&log), log.connection_count()), ([5; 4], 2));
    });
}

#[test]
fn a_returning_visitor_asks_only_about_what_is_stale() {
    let server = Server::http(site);
    let ran = IoDriver::Poll.run(&server.url(), "--page --visitors returning -c 1 -n 5").result();
    let pages = ran.pages.as_ref().unwrap();
    assert_eq!((pages.ok, pages.assets_cached, pages.not_modified), (5, 4, 8));
    assert_eq!(times(&server.finish()), [5, 1, 5, 5]);
}

#[test]
fn a_new_visitor_has_no_connection_cookie_or_cache() {
    let server = Server::http(site);
    IoDriver::Poll.run(&server.url(), "--page --visitors new -c 1 -n 5").result().assert_all_ok(20);
    let log = server.finish();
    assert_eq!((times(&log), log.connection_count()), ([5; 4], 10));
    assert!(
        log.requests.iter().all(|request| request.header("cookie").is_empty() == (request.target == "/"))
    );
}

#[test]
fn a_missing_asset_fails_its_page_and_is_named() {
    let server = Server::http(
        |request| if request.target == "/c.png" { Response::status(404) } else { site(request) },
    );
    let ran = IoDriver::Poll.run(&server.url(), "--page -c 1 -n 2").result();
    let pages = ran.pages.as_ref().unwrap();
    assert_eq!((ran.requests.ok, ran.requests.failed, pages.failed), (6, 2, 2));
    assert!(pages.error_example.as_ref().unwrap().contains("/c.png"));
}
