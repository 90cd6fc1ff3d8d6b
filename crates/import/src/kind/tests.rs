use super::*;

#[test]
fn a_file_is_known_by_its_contents() {
    for (text, kind) in [
        ("\u{feff}<?xml version=\"1.0\"?>\n<jmeterTestPlan>", Some(Kind::Jmx)),
        ("\u{feff}{\r\n \"log\": {", Some(Kind::Har)),
        ("# a list\n\nHOST=a.test\n", Some(Kind::UrlList)),
        ("a.test:81/x POST a=1", Some(Kind::UrlList)),
        ("#!/bin/sh\ncurl \\\n http://a.test", Some(Kind::Curl)),
        ("TOKEN=a\ncurl -H \"A: $TOKEN\" http://a.test", Some(Kind::Curl)),
        ("docs/start\nindex.html", Some(Kind::UrlList)),
        ("url\nhttp://a.test/", Some(Kind::UrlList)),
        ("GET http://a.test/a\nPOST http://a.test/b", Some(Kind::UrlList)),
        ("http://a.test/ POST {\"openapi\": \"3\"}", Some(Kind::UrlList)),
        ("steps:\n- post: /\n  body: |\n    wget http://a.test\n    curl http://a.test", None),
        ("execution:\n- executor: k6\nservices:\n- prepare: |\n    wget http://a.test", Some(Kind::Taurus)),
        ("---\nexecution:\n- steps: 3", Some(Kind::Taurus)),
        ("{\"execution\": [{}]}", Some(Kind::Taurus)),
        ("scenarios:\n  a:\n    requests: [/]", Some(Kind::Taurus)),
        ("scenarios:\n  a:\n    steps:\n    - post: /\n      json:\n        requests: 1", None),
        ("target: http://a.test/\noptions:\n  requests: 5", None),
        ("{\"format\": 1, \"requests\": {}}", None),
        ("{\n  \"format\": 1,\n  \"requests\": {}}", None),
    ] {
        assert_eq!(Kind::recognise("file", text.as_bytes()), Ok(kind), "{text}");
    }
}

#[test]
fn a_format_that_cannot_be_read_is_named() {
    for (format, text) in [
        (
            "PowerShell",
            "$s = New-Object Microsoft.PowerShell.Commands.WebRequestSession\r\nInvoke-WebRequest -Uri u",
        ),
        ("PowerShell", "$h = @{}\n$r = Invoke-RestMethod 'http://a.test' -Headers $h"),
        ("PowerShell", "curl -Uri http://a.test"),
        ("Postman", r#"{"info": {"name": "a"}, "item": [{"request": {"url": "http://a.test"}}]}"#),
        ("Insomnia", r#"{"_type": "export", "__export_format": 4}"#),
        ("OpenAPI", "info:\n  title: a\nopenapi: 3.0.3\npaths: {}"),
        ("OpenAPI", r#"{"swagger": "2.0"}"#),
        ("Artillery", "config:\n  target: http://a.test\nscenarios:\n  - flow:\n    - get: {url: /}"),
        ("Locust", "HOST = 'a'\nfrom locust import HttpUser, task"),
        ("Gatling", "package a\n\nimport io.gatling.core.Predef._"),
        ("Gatling", "import static io.gatling.javaapi.core.CoreDsl.*;"),
        ("k6", "// a test\nimport http from 'k6/http';"),
        ("fetch()", "await fetch(\"http://a.test/\", {\n  \"method\": \"GET\"\n});"),
        ("wget", "wget -qO- http://a.test/"),
        ("HTTPie", "http POST a.test/ name=ann"),
        ("Vegeta", "POST http://a.test/\r\nA: b\r\n@body.json\r\n"),
        (".http", "### one\nPOST http://a.test/\nContent-Type: application/json\n\n{}"),
        (".http", "GET / HTTP/1.1\nHost: a.test"),
        ("SoapUI", "<?xml version=\"1.0\"?>\n<con:soapui-project name=\"a\">"),
        ("Tsung", "<?xml version=\"1.0\"?>\n<tsung loglevel=\"notice\">"),
        ("Lua", "n = 0\nwrk.method = 'POST'"),
    ] {
        let refusal = Kind::recognise("file", text.as_bytes()).expect_err(text);
        assert!(refusal.cause.contains(format), "{text}: {refusal}");
    }
    assert!(Kind::recognise("a.saz", b"PK\x03\x04").unwrap_err().cause.contains("Fiddler"));
}
