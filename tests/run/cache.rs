//! What a user's cache spares the server, and what it must not.

use crate::plans::run;
use crate::support::{Folder, IoDriver, Request, Response, Server};

fn site(request: &Request) -> Response {
    let lasting = |response: Response| response.header("cache-control", "max-age=600");
    match (&request.method[..], &request.target[..]) {
        ("POST", "/login") => Response::ok().header("set-cookie", "s=1"),
        ("POST", _) => Response::status(303).header("location", "/item"),
        (_, "/page") => Response::ok().body("<link rel=stylesheet href=/old.css><img src=/other.png>"),
        (_, "/old.css") => Response::status(301).header("location", "/new.css"),
        (_, "/other.png") => Response::status(302).header("location", "/item"),
        (_, "/new.css") => lasting(Response::ok()).body("p { background: url(/stale.png) }"),
        (_, "/stale.png") => Response::ok(),
        _ => lasting(Response::ok()).header("vary", "Accept-Language, Cookie"),
    }
}

fn seen(server: Server) -> Vec<String> {
    let line = |request: &Request| {
        let words =
            [&[&request.method[..], &request.target][..], &request.header("accept-language")].concat();
        words.join(" ")
    };
    server.finish().requests.iter().map(line).collect()
}

fn sent(steps: &str) -> Vec<String> {
    let server = Server::http(site);
    run(IoDriver::Poll, &server, &format!("browser: {{cache: everything}}\nsteps: [{steps}]"), "-c 1 -n 1");
    seen(server)
}

#[test]
fn a_write_spoils_the_copy() {
    assert_eq!(
        sent("{get: /item}, {get: /item}, {put: /item}, {get: /item}"),
        ["GET /item", "PUT /item", "GET /item"]
    );
    assert_eq!(sent("{get: /item}, {post: /edit}, {get: /item}"), ["GET /item", "POST /edit", "GET /item"]);
}

#[test]
fn a_copy_varies_by_the_cookies_too() {
    let steps = "{get: /item}, {post: /login}, {get: /item}, {get: /item}";
    assert_eq!(sent(steps), ["GET /item", "POST /login", "GET /item"]);
}

#[test]
fn a_jmeter_cache_manager_heeds_vary() {
    let (server, folder) = (Server::http(site), Folder::new());
    let text = |name: &str, value: &str| format!(r#"<stringProp name="{name}">{value}</stringProp>"#);
    let sampler = |language| {
        let url = [
            ("domain", "127.0.0.1"),
            ("port", &server.address.port().to_string()),
            ("path", "/item"),
            ("method", "GET"),
        ]
        .map(|(name, value)| text(&format!("HTTPSampler.{name}"), value))
        .concat();
        let header = text("Header.name", "Accept-Language") + &text("Header.value", language);
        format!(
            r#"<HTTPSamplerProxy testname="item">{url}</HTTPSamplerProxy><hashTree><HeaderManager>
            <collectionProp name="HeaderManager.headers"><elementProp name="" elementType="Header">{header}</elementProp>
            </collectionProp></HeaderManager><hashTree/></hashTree>"#
        )
    };
    let plan = format!(
        r#"<jmeterTestPlan><hashTree><TestPlan/><hashTree><ThreadGroup testname="users">{}
        <elementProp name="ThreadGroup.main_controller" elementType="LoopController">{}</elementProp></ThreadGroup>
        <hashTree><CacheManager>{}</CacheManager><hashTree/>{}</hashTree></hashTree></hashTree></jmeterTestPlan>"#,
        text("ThreadGroup.num_threads", "1"),
        text("LoopController.loops", "1"),
        text("useExpires", "true"),
        ["fr", "fr", "nl"].map(sampler).concat(),
    );
    IoDriver::Poll.run(&folder.write("plan.jmx", plan), "").result().assert_all_ok(2);
    assert_eq!(seen(server), ["GET /item fr", "GET /item nl"]);
}

#[test]
fn a_returning_visitor_remembers_an_assets_permanent_redirect() {
    let server = Server::http(site);
    IoDriver::Poll.run(&server.url_of("/page"), "--page --visitors returning -c 1 -n 3").result();
    let seen = seen(server);
    let times = |path| seen.iter().filter(|line| line.ends_with(path)).count();
    assert_eq!(["/old.css", "/new.css", "/stale.png", "/other.png", "/item"].map(times), [1, 1, 3, 3, 1]);
}
