//! wrk's Lua interface.

use crate::support::{Exit, Folder, Log, Response, Server};
use crate::{aim, lines, value_after};

fn scripted(line: &str, script: &str) -> (Exit, Log) {
    let (server, folder) =
        (Server::http(|_| Response::ok().header("x-token", "t1").body("hi")), Folder::new());
    (aim(&server, line, &["-s", &folder.write("test.lua", script)]), server.finish())
}

#[test]
fn a_script_that_does_not_load_sends_nothing() {
    let (exit, log) = scripted("wrk -d1", "local a = 1\nfunction request(\n");
    exit.assert_refused(&["test.lua:3"]);
    assert_eq!(log.connection_count(), 0);
}

#[test]
fn an_error_under_load_ends_the_run_and_names_its_line() {
    let script =
        "n = 0\nfunction request()\nn = n + 1\nif n > 5 then error('no more') end\nreturn wrk.format()\nend";
    let (exit, _) = scripted("wrk -t1 -c1 -d30 --no-summary", script);
    assert_eq!(exit.code, Some(1));
    assert!(exit.stderr.contains("test.lua:4") && exit.stderr.contains("no more"));
}

#[test]
fn an_error_under_load_is_not_put_down_to_ports() {
    let script = "n = 0\nfunction request() n = n + 1 assert(n < 5) return wrk.format() end";
    let (exit, _) = scripted("run -c1 -d30 -q --html -", script);
    let page = &exit.stdout;
    assert!(page.contains("an error in the Lua script") && !page.contains("ports or descriptors"), "{page}");
}

#[test]
fn the_method_is_read_from_each_request() {
    let script = "n = 0\nfunction request() n = n + 1 return wrk.format(n % 2 == 1 and 'HEAD' or 'GET') end";
    let (exit, log) = scripted("run -c1 -n4 --json -", script);
    exit.result().assert_all_ok(4);
    assert_eq!(lines(&log), ["HEAD /", "GET /", "HEAD /", "GET /"]);
    assert_eq!(log.connection_count(), 1);
}

#[test]
fn a_response_can_shape_the_next_request() {
    let script = "function response(status, headers, body) wrk.path = '/' .. status .. headers['x-token'] .. body end\n\
                  function request() return wrk.format() end";
    assert_eq!(lines(&scripted("run -c1 -n2", script).1), ["GET /", "GET /200t1hi"]);
}

#[test]
fn threads_are_set_up_stopped_and_read_at_the_end() {
    let script = r#"
        local threads = {}
        function setup(thread) table.insert(threads, thread) thread:set("id", #threads) end
        function init(args) url, seen, batch = args[0], 0, wrk.format(nil, "/a" .. id) .. wrk.format(nil, "/b" .. id) end
        function request() return batch end
        function delay() return 1 end
        function response() seen = seen + 1 if seen == 6 then wrk.thread:stop() end end
        function done(summary, latency)
          print("url: " .. threads[2]:get("url"), "seen: " .. threads[1]:get("seen") + threads[2]:get("seen"))
          print("all: " .. summary.requests, "ordered: " .. tostring(latency.min <= latency:percentile(99)))
        end"#;
    let (exit, log) = scripted("wrk -t2 -c2 -d30", script);
    assert!(value_after(&exit.stdout, "url:").starts_with("http://127.0.0.1:"));
    assert_eq!(
        ["seen:", "all:", "ordered:"].map(|label| value_after(&exit.stdout, label)),
        ["12", "12", "true"]
    );
    for line in ["GET /a1", "GET /b1", "GET /a2", "GET /b2"] {
        assert_eq!(lines(&log).iter().filter(|sent| *sent == line).count(), 3, "{line}");
    }
}

#[test]
fn ffi_json_and_the_clock_are_built_in() {
    let script = r#"
        local ffi = require "ffi"
        ffi.cdef "int abs(int);"
        assert(require("socket").gettime() > 1e9)
        wrk.method = "POST"
        wrk.body = require("cjson").encode { ffi.C.abs(-3), require("json").decode('{"a": "b"}').a }"#;
    assert_eq!(lines(&scripted("run -n1", script).1), [r#"POST / [3,"b"]"#]);
}

#[test]
#[ignore = "needs lua-lpeg"]
fn a_c_module_loads() {
    let script = "local lpeg = require 'lpeg'\nwrk.path = '/' .. lpeg.C(lpeg.R'az'^1):match('abc1')";
    assert_eq!(lines(&scripted("run -n1", script).1), ["GET /abc"]);
}

#[test]
fn a_chunked_request_has_no_length() {
    let coding = "wrk.headers['transfer-encoding'] = 'Chunked'";
    for (flags, script, body) in [
        ("", format!(r"{coding} wrk.body = '1\r\na\r\n2;x\r\nbc\r\n0\r\n\r\n'"), "abc"),
        ("", format!("{coding} wrk.headers['Content-Length'] = 3 wrk.body = 'abc'"), "abc"),
        ("", coding.to_owned(), ""),
        ("-H Transfer-Encoding:chunked -b abc", String::new(), "abc"),
        ("", "function request() return wrk.format('PUT', '/', {['Transfer-Encoding'] = 'chunked'}, 'abc') end".to_owned(), "abc"),
    ] {
        let (exit, log) = scripted(&format!("run -c1 -n2 -m PUT --json - {flags}"), &script);
        exit.result().assert_all_ok(2);
        for request in log.requests {
            assert_eq!((request.header("content-length"), &request.body[..]), (vec![], body.as_bytes()), "{script}");
        }
    }
}

#[test]
fn a_raw_request_with_a_length_and_chunks_is_refused() {
    let raw = r"POST / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n";
    let (exit, log) = scripted("wrk -d1", &format!("function request() return '{raw}' end"));
    exit.assert_refused(&["test.lua", "both a Content-Length and a Transfer-Encoding"]);
    assert_eq!(log.connection_count(), 0);
}

#[test]
fn a_script_for_deathstarbench_has_its_url_and_random_gaps() {
    let script = "local item = url .. 'item'\nfunction request() return wrk.format('GET', item) end";
    let (exit, log) = scripted("wrk -D exp -t1 -c4 -d1 -L -r -R 100 --json -", script);
    assert!(log.requests[0].target.ends_with("/item"));
    assert_eq!(value_after(&exit.stderr, "Sent"), log.request_count().to_string());
    assert!(exit.result().setup.load.poisson_seed.is_some());
}
