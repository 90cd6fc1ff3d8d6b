//! What the cases' server answers. Any other path gets a 200 with the body `ok`.

use crate::support::{Request, Response};

const PAGE: &str = "<html><body><ul><li id='a'>id7</li><li id='b'>id8</li><li id='c'>id9</li></ul>\
    <p>a.b(c) &lt;safe&gt;</p><img src='/logo.png'/></body></html>";
const JSON: &str = r#"{"roles":["admin","user"],"price":10.50,"half":0.5,"whole":3.0,"count":10,"code":"10","name":"ann",
    "on":true,"none":null,"empty":[],"items":[{"id":1},{"id":2}],"owner":{"id":7}}"#;

pub fn answer(request: &Request) -> Response {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    match path {
        "/page" => Response::ok().header("content-type", "text/html").body(PAGE),
        "/json" => Response::ok().header("content-type", "application/json").body(JSON),
        "/login" => Response::ok().header("set-cookie", "sid=1; Path=/"),
        "/authorize" => Response::status(302).header("location", "/hop?code=C42").body("id1"),
        "/hop" => Response::status(302).header("location", "/page").body("id2"),
        "/redirect" => Response::status(query[..3].parse().unwrap()).header("location", "/target"),
        "/fresh" => Response::ok().header("cache-control", "max-age=600").header("etag", "\"1\""),
        // The query is the headers of the response.
        "/with" => {
            let status = if request.header("if-none-match").is_empty() { 200 } else { 304 };
            let value =
                |name: &str| query.split('&').find_map(|one| one.strip_prefix(name)?.strip_prefix('='));
            let names = ["Age", "Cache-Control", "ETag", "Vary"].into_iter();
            let headers = names.filter_map(|name| Some((name, value(name)?)));
            headers.fold(Response::status(status), |response, (name, value)| response.header(name, value))
        }
        "/busy" => Response::status(503),
        "/fail" => Response::status(500),
        "/missing" => Response::status(404),
        "/empty" => Response::ok().body(""),
        _ => Response::ok(),
    }
}
