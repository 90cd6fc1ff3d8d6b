//! The same command line through the real tool and through ours: a server must see the same requests.

use std::collections::BTreeMap;
use std::process::Command;

use crate::support::{Folder, Request, Response, Server};

fn site(request: &Request) -> Response {
    let page = Response::ok().header("content-type", "text/html");
    match &request.target[..] {
        "/page" => page.body("<html><img src=\"/i.png\"><script src=\"/s.js\"></script></html>"),
        "/moved" => Response::status(302).header("location", "/page"),
        _ => Response::ok().body("ok"),
    }
}

/// How often each request was seen. `URL` and `DIR` stand for the server and the folder.
fn seen(program: &[&str], args: &[&str], files: &[(&str, &str)]) -> BTreeMap<String, usize> {
    let (server, folder) = (Server::http(site), Folder::new());
    let address = server.address.to_string();
    let filled = |text: &str| text.replace("URL", &format!("http://{address}")).replace("DIR", folder.root());
    files.iter().for_each(|(name, text)| _ = folder.write(name, filled(text)));
    let mut command = Command::new(program[0]);
    command.args(&program[1..]).args(args.iter().map(|arg| filled(arg))).env("HOME", folder.root());
    let output = command.output().unwrap_or_else(|error| panic!("{} cannot be run: {error}", program[0]));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    let mut seen = BTreeMap::new();
    for Request { method, target, version, mut headers, body, .. } in server.finish().requests {
        headers.sort();
        let whole = format!("{method} {target} {version} {headers:?} {}", String::from_utf8_lossy(&body));
        *seen.entry(whole.replace(&address, "HOST")).or_default() += 1;
    }
    assert!(!seen.is_empty(), "{command:?} sent nothing");
    seen
}

fn both(tool: &str, args: &[&str], files: &[(&str, &str)]) -> [BTreeMap<String, usize>; 2] {
    [seen(&[tool], args, files), seen(&[env!("CARGO_BIN_EXE_plimsoll"), tool], args, files)]
}

#[test]
#[ignore = "needs wrk"]
fn wrk_sends_what_the_real_one_sends() {
    let files = [
        ("post.lua", "wrk.method = 'PUT' wrk.body = 'a=1' wrk.headers['X-B'] = 'c'"),
        ("turns.lua", "n = 0 function request() n = n + 1 return wrk.format(nil, '/' .. n % 3) end"),
    ];
    for more in
        [&[][..], &["-H", "X-A: b", "-H", "Host: a.test"], &["-s", "DIR/turns.lua"], &["-s", "DIR/post.lua"]]
    {
        let [mut real, mut ours] = both("wrk", &[&["-t1", "-c2", "-d1", "URL/a?b=c"], more].concat(), &files);
        // The end of the run may cut a last request off from its body.
        [&mut real, &mut ours].into_iter().for_each(|seen| seen.retain(|_, count| *count > 2));
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(real.keys()), "{more:?}");
    }
}

#[test]
#[ignore = "needs ab"]
fn ab_sends_what_the_real_one_sends() {
    for more in [
        &[][..],
        &["-k", "-H", "Accept: text/html", "-C", "a=1", "-A", "ann:word"],
        &["-p", "DIR/body", "-T", "application/json"],
        &["-u", "DIR/body"],
        &["-i"],
        &["-m", "DELETE"],
    ] {
        let args = [&["-n6", "-c1", "-H", "User-Agent: same"], more, &["URL/a?b=c"]].concat();
        let [real, ours] = both("ab", &args, &[("body", "{\"a\": 1}\n")]);
        assert_eq!(ours, real, "{more:?}");
    }
}

#[test]
#[ignore = "needs siege"]
fn siege_sends_what_the_real_one_sends() {
    let files = [
        ("rc", "protocol = HTTP/1.1\nconnection = close\nparser = true\naccept-encoding = gzip\n"),
        ("urls", "SITE=URL\n# a comment\n${SITE}/a?b=c\nURL/form POST a=1&b=2\nURL/page\n"),
    ];
    for more in
        [&["-r2", "URL/a"][..], &["-r", "once", "-f", "DIR/urls"], &["-r1", "-H", "X-A: b", "URL/moved"]]
    {
        let [real, ours] = both("siege", &[&["-R", "DIR/rc", "-A", "same", "-c1"], more].concat(), &files);
        assert_eq!(ours, real, "{more:?}");
    }
}
