//! curl commands. The real curl, run by bash, says what each must send.

use std::process::Command;

use crate::lines;
use crate::support::{Exit, Folder, Log, Plimsoll, Request, Response, Server};

/// One on each line. `URL` and `HOST` stand for the server.
const TYPED: &str = r#"
curl HOST/a?next=http://b/ --url URL/c#part URL
curl 'URL/{a,b}/[08-10]' 'URL/[a-e:2]{x\,y,}' 'URL/p[]=1' 'URL/one{1}'
curl -g 'URL/a[1-2]?b={c,d}'
curl -sSfiXDELETE -o /dev/null -w '%{http_code}' --connect-timeout 5 -m 20.5 URL/a/../b
curl -I URL/a --next -d a=1 URL/b -: URL/c
curl -L URL/moved
curl -L --no-location URL/moved
curl --user-ag a --compressed URL/a
curl -G -d a=1 --data-urlencode 'b=c d&é' 'URL/a?x=1' 'URL/b?'
curl -GI --data-urlencode @lines.txt URL/a
curl --url-query 'a=b c' --url-query +d=%20 --url-query e@lines.txt URL/a
curl -d a -d @lines.txt --data-binary @lines.txt --data-raw @x URL
curl -d @lines.txt URL; curl -d @plain.json URL && curl -d '' URL
curl --data-urlencode =a=b --data-urlencode 'c d' --data-urlencode n@lines.txt --data-urlencode "t=$TOKEN" URL
curl --json '{"a":' --json ' 1}' URL; curl --json @plain.json -H 'Accept: a/b' URL
curl --data-binary @- URL < plain.json
curl -d @- URL <<< 'a=b'
curl -T plain.json URL/dir/ -T lines.txt 'URL/b/?c=d' URL/e
curl -T plain.json -X POST -H 'Content-Type: a/b' URL
curl -F a=1 -F a=2 -F 'b= c ;d' -F 'e="f;\"g"' --form-string 'h=@i;j' -F 'k=<lines.txt' URL
curl -F a=@lines.txt -F b=@plain.json -F 'c=@"plain.json";filename=d.png' -F 'e=@lines.txt;type=a/b; c=d' URL
curl -F 'a={};type=application/json' -F 'b=007' URL
curl -H 'A:b' -H 'Empty;' -H 'None:' -H 'Accept:' -H 'Host: a.test' -H @headers.txt URL
curl -A one -A two -e 'http://a.test/;auto' -r 5 URL
curl -A one -H 'User-Agent: two' -e a -H 'Referer: b' -b a=1 -H 'Cookie: b=2' -u a:b -H 'Authorization: c' URL
curl -A '' -b 'a=1; b=2' -u 'ann:p@ss:word' URL
curl -u "$LOGIN" URL; curl --oauth2-bearer "$TOKEN" URL; curl http://ann:p%40@HOST/
curl -c jar URL/login; curl -b jar URL/a
curl URL/login URL/a
curl -H "X: ${TOKEN}-\$a\b" -d "\"$TOKEN\" ${NONE:-none} "'${a}' "$SITE/a"
M=PUT; export OPTIONS='-H A:b' P="/$M"; curl -X $M $OPTIONS "URL$P" 2>&1 >/dev/null | cat
curl -d $'a\tb\101\x41\u00e9\e\q\'' URL
curl -H 'Content-Type:' -H 'Content-Length: 1' -d a URL
curl -H 'Transfer-Encoding: chunked' -d hello URL
curl --data-raw $'caf\xe9' URL; curl -d @bytes.bin -d a URL
curl -F 'a=b;filename=c.txt' -F 'd=e;filename=f;type=a/b' URL
curl -F a=b -H 'Content-Type: multipart/form-data' URL
"#;

/// As browsers copy them, and as Postman and documentation print them.
const COPIED: [&str; 5] = [
    r#"curl 'URL/items/\[slug\].js?sort\[by\]=a&v=\{2\}' \
  -H 'accept: */*' \
  -b 'a=1; b=$2' \
  -H 'sec-ch-ua: "Chromium";v="140"' \
  -H 'x-empty;' \
  --data-raw $'{"a":"it\'s\u0021\\n"}' ;
curl 'URL/second' -X 'OPTIONS' --compressed"#,
    r#"curl 'URL/a?b[c]=d' --globoff --compressed -X POST -H 'Accept-Encoding: gzip' -H 'Connection: keep-alive' -H 'Content-Type: multipart/form-data; boundary=b' --data-binary $'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n\041\r\n--b--\r\n'"#,
    "curl 'URL/a' \\\n-X 'POST' \\\n-H 'Host: HOST' \\\n-H 'Content-Length: 3' \\\n--data 'a=1'",
    r#"curl --location --request PATCH 'URL/a' \
--header 'Content-Type: application/json' \
--data-raw '{
    "a": "it'\''s"
}'"#,
    "#!/bin/bash\nset -e\ncurl URL/a \\\n  --data-binary @- <<END | cat\n{\"a\": \"$TOKEN \\$b\"}\nEND\ncurl -d @- URL/b <<'END'\n$a\nb\nEND\n",
];

fn site(request: &Request) -> Response {
    match &request.target[..] {
        "/moved" => Response::status(302).header("location", "/here"),
        "/login" => Response::ok().header("set-cookie", "s=1"),
        _ => Response::ok(),
    }
}

/// Without what each client makes up for itself.
fn comparable(request: &Request, host: &str) -> String {
    let is_own = |(name, value): &&(String, String)| match &name[..] {
        "user-agent" => value.starts_with("curl/") || value.starts_with("plimsoll/"),
        "content-length" => value == "0" || request.header("content-type").concat().contains("boundary="),
        name => name == "expect",
    };
    let mut headers: Vec<_> = request.headers.iter().filter(|header| !is_own(header)).collect();
    headers.sort();
    // curl writes the escapes of a query in small letters.
    let target = request.target.to_lowercase();
    let whole = format!("{} {} {headers:?} {}", request.method, target, request.body.escape_ascii());
    let boundary =
        request.header("content-type").concat().split_once("boundary=").map(|(_, own)| own.to_owned());
    boundary.map_or(whole.clone(), |boundary| whole.replace(&boundary, "BOUNDARY")).replace(host, "HOST")
}

fn sent_by(program: &[&str], script: &str) -> Vec<String> {
    let (server, folder) = (Server::http(site), Folder::new());
    let (host, url) = (server.address.to_string(), server.url_of(""));
    folder.write("lines.txt", "a b\r\nc\n");
    folder.write("plain.json", "{\"a\": \"${b}\"}");
    folder.write("headers.txt", "B: c\r\n\r\nD: e\n");
    folder.write("bytes.bin", b"\xff\x80\n");
    let path = folder.write("command", script.replace("URL", &url).replace("HOST", &host));
    let mut command = Command::new(program[0]);
    command.args(&program[1..]).arg(path).current_dir(folder.root()).env_clear().env("PATH", "/usr/bin:/bin");
    command.envs([
        ("TOKEN", "t&é\""),
        ("LOGIN", "ann:word"),
        ("SITE", &url),
        ("HOME", folder.root()),
        ("LC_ALL", "C.UTF-8"),
    ]);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{program:?} {script}: {}", String::from_utf8_lossy(&output.stderr));
    server.finish().requests.iter().map(|request| comparable(request, &host)).collect()
}

#[test]
#[ignore = "needs curl"]
fn a_command_sends_what_the_real_curl_sends() {
    let ours = [env!("CARGO_BIN_EXE_plimsoll"), "run", "-c1", "-n1", "-t1"];
    let mut differences = Vec::new();
    for script in TYPED.lines().filter(|line| !line.is_empty()).chain(COPIED) {
        let (real, ours) = (sent_by(&["bash"], script), sent_by(&ours, script));
        assert!(!real.is_empty(), "{script}");
        differences.extend((real != ours).then(|| format!("{script}\ncurl: {real:#?}\nours: {ours:#?}")));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn run(command: &str, flags: &str) -> (Exit, Log) {
    let (server, folder) = (Server::ok(), Folder::new());
    let path = folder.write("pasted", command.replace("URL", &server.url_of("")));
    (Plimsoll::new().args(["run", &path, "-c1", "-n1"]).flags(flags).exit(), server.finish())
}

#[test]
fn each_browsers_form_sends_the_same_request() {
    for command in [
        r#"curl 'URL/\[a\]?b=%20&c=\{1\}' -H 'E: "x"' --data-raw '{"n":"5% & $1"}'"#,
        r#"curl ^"URL/^\[a^\]?b=^%^20^&c=^\{1^\}^" -H ^"E: ^\^"x^\^"^" --data-raw ^"^{^\^"n^\^":^\^"5^% ^& ^$1^\^"^}^""#,
        r#"curl "URL/^\[a^\]?b=^%^20&c=^\{1^\}" -H "E: ^\^"x^\^"" --data-raw "^{^\^"n^\^":^\^"5^% & ^$1^\^"^}""#,
        r#"curl "URL/[a]?b="%"20&c={1}" --globoff -X POST -H "E: ""x""" --data-raw "{""n"":""5"%" & \$1""}""#,
        "curl.exe ^\"URL/[a]?b=^%^20&c={1}^\" ^\r\n  --globoff ^\r\n  -H ^\"E: \\\"x\\\"^\" ^\r\n  --data-raw ^\"{\\\"n\\\":\\\"5^% & \\$1\\\"}^\"",
    ] {
        let log = run(command, "").1;
        assert_eq!(lines(&log), [r#"POST /[a]?b=%20&c={1} {"n":"5% & $1"}"#], "{command}");
        assert_eq!(log.requests[0].header("e"), ["\"x\""]);
    }
    assert_eq!(lines(&run(r#"curl "URL/" -X POST --data-raw "{""a"":1}""#, "").1), [r#"POST / {"a":1}"#]);
}

#[test]
fn a_chunked_body_has_no_length() {
    let log = run("curl URL -H 'Transfer-Encoding: chunked' -d abc", "").1;
    assert_eq!(lines(&log), ["POST / abc"]);
    let framing = ["transfer-encoding", "content-length"].map(|name| log.requests[0].header(name));
    assert_eq!(framing, [vec!["chunked"], vec![]]);
}

#[test]
fn an_option_that_cannot_be_honoured_is_named_and_its_value_is_no_url() {
    let command = "curl --aws-sigv4 aws:amz --local-port 4000 URL/a";
    run(command, "").0.assert_refused(&["pasted:1", "--aws-sigv4", "--local-port"]);
    assert_eq!(lines(&run(command, "--skip-unsupported").1), ["GET /a"]);
    run("curl --heder 'A: b' URL", "--skip-unsupported").0.assert_refused(&["--heder", "header"]);
    run("curl -H Accept: text/html URL", "").0.assert_refused(&["neither an option nor a URL"]);
}
