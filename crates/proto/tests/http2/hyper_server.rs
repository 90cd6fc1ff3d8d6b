//! Against hyper, which is strict about requests and makes full use of header compression.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http2::Builder;
use hyper::service::service_fn;
use hyper::{HeaderMap, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use plimsoll_proto::http1::Request;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

use crate::client::{Client, GET, get, noise, post};

/// Sends back the body, with trailers, and each header with `echo-` before its name.
/// After `/goaway` it shuts the connection down in good order.
fn echo_server(configure: fn(&mut Builder<TokioExecutor>)) -> (Runtime, SocketAddr) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            let mut builder = Builder::new(TokioExecutor::new());
            configure(&mut builder);
            tokio::spawn(async move {
                let leave = Arc::new(Notify::new());
                let service = service_fn(|request| echo(request, leave.clone()));
                let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service));
                tokio::select! {
                    _ = connection.as_mut() => return,
                    () = leave.notified() => connection.as_mut().graceful_shutdown(),
                }
                _ = connection.await;
            });
        }
    });
    (runtime, address)
}

async fn echo(
    request: hyper::Request<Incoming>,
    leave: Arc<Notify>,
) -> hyper::Result<Response<impl hyper::body::Body<Data = Bytes, Error = Infallible>>> {
    if request.uri().path() == "/goaway" {
        leave.notify_one();
    }
    let mut response =
        Response::builder().header("target", format!("{} {}", request.method(), request.uri()));
    for (name, value) in request.headers() {
        response = response.header(format!("echo-{name}"), value);
    }
    let body = Full::new(request.into_body().collect().await?.to_bytes());
    let trailers = HeaderMap::from_iter([("etag".parse().unwrap(), "1".parse().unwrap())]);
    Ok(response.body(body.with_trailers(async { Some(Ok(trailers)) })).unwrap())
}

#[test]
fn a_request_arrives_as_it_was_meant() {
    let (_server, address) = echo_server(|_| {});
    let headers =
        &[("Host", "a.test"), ("Connection", "close"), ("Upgrade", "h2c"), ("TE", "gzip"), ("X-Empty", "")];
    let request = Request { headers, ..post("/a?b=c", b"body") };
    let answer = &Client::new(address).fetch(&[request], 1).unwrap()[0];
    assert_eq!((answer.header("target"), &answer.body[..]), (Some("POST http://a.test/a?b=c"), &b"body"[..]));
    let echoed: Vec<_> = answer.headers.iter().filter_map(|(name, _)| name.strip_prefix("echo-")).collect();
    assert_eq!(echoed, ["user-agent", "accept", "content-length", "x-empty"]);
}

#[test]
fn varied_headers_survive_compression_both_ways() {
    let (_server, address) = echo_server(|builder| _ = builder.max_header_list_size(200_000));
    let mut random = fastrand::Rng::with_seed(3);
    let mut value = |size| (0..size).map(|_| random.char('!'..='~')).collect::<String>();
    let mut values: Vec<String> = (0..200).map(|size| value(size * 3)).collect();
    values.push(value(50_000));
    let names = ["x-a", "cookie", "referer", "if-none-match", "accept-language", "via", "x-b"];
    let headers: Vec<_> =
        (0..1_000).map(|n| [(names[n % 7], values[n / 3 % 201].as_str()), ("x-c", &values[n % 5])]).collect();
    let requests: Vec<_> = headers.iter().map(|headers| Request { headers, ..GET }).collect();
    for (answer, headers) in Client::new(address).fetch(&requests, 16).unwrap().iter().zip(&headers) {
        for (name, value) in headers {
            assert_eq!(answer.header(&format!("echo-{name}")), Some(*value));
        }
    }
}

#[test]
fn large_bodies_pass_through_small_windows() {
    let (_server, address) = echo_server(|builder| {
        builder.initial_stream_window_size(5_000).initial_connection_window_size(70_000);
    });
    let bodies = [0, 1, 16_384, 65_535, 65_536, 1_000_000].map(noise);
    let requests: Vec<_> = bodies.iter().map(|body| post("/", body)).collect();
    let answers = Client::new(address).fetch(&requests, 6).unwrap();
    assert!(answers.iter().map(|answer| &answer.body).eq(&bodies));
}

#[test]
fn streams_beyond_the_servers_limit_are_refused_only_until_it_is_known() {
    let (_server, address) = echo_server(|builder| _ = builder.max_concurrent_streams(3));
    let mut client = Client::new(address);
    assert!(client.fetch(&[GET; 200], 10).unwrap().iter().all(|answer| answer.status == 200));
    assert_eq!(client.connections, 1);
    assert!((1..=7).contains(&client.refusals), "{}", client.refusals);
}

#[test]
fn no_response_is_lost_to_a_graceful_shutdown() {
    let (_server, address) = echo_server(|_| {});
    let requests: Vec<_> = (0..500).map(|n| get(if n % 100 == 10 { "/goaway" } else { "/" })).collect();
    let mut client = Client::new(address);
    assert!(client.fetch(&requests, 20).unwrap().iter().all(|answer| answer.status == 200));
    assert!(client.connections > 1);
}
