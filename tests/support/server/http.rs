//! A connection that hyper serves.

use std::net::TcpStream;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::runtime::{self, Runtime};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use super::log::{Recorder, Request};

pub struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Bytes,
    delay: Duration,
}

impl Response {
    pub fn ok() -> Self {
        Self::status(200)
    }

    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Bytes::from("ok"), delay: Duration::ZERO }
    }

    /// Holds the request until the client leaves.
    pub fn never() -> Self {
        Self::ok().after(Duration::from_secs(3_600))
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }
}

/// Drives the sockets and timers of every connection's thread.
static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

pub fn serve(
    stream: TcpStream,
    tls: Option<Arc<ServerConfig>>,
    recorder: &Recorder,
    handler: &impl Fn(&Request) -> Response,
) {
    stream.set_nonblocking(true).unwrap();
    RUNTIME.block_on(async {
        let stream = tokio::net::TcpStream::from_std(stream).unwrap();
        let Some(config) = tls else { return serve_http(stream, recorder, handler).await };
        if let Ok(stream) = TlsAcceptor::from(config).accept(stream).await {
            recorder.handshake(stream.get_ref().1);
            serve_http(stream, recorder, handler).await;
        }
    });
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    recorder: &Recorder,
    handler: &impl Fn(&Request) -> Response,
) {
    let service = service_fn(|incoming: hyper::Request<Incoming>| {
        let request = recorder.head(head_of(&incoming));
        let response = handler(&request);
        async move {
            recorder.body(&request, incoming.into_body().collect().await?.to_bytes().into());
            if !response.delay.is_zero() {
                tokio::time::sleep(response.delay).await;
            }
            let builder = hyper::Response::builder().status(response.status);
            let builder =
                response.headers.into_iter().fold(builder, |r, (name, value)| r.header(name, value));
            Ok::<_, hyper::Error>(builder.body(Full::new(response.body)).unwrap())
        }
    });
    // A client that leaves in mid-request is an error to hyper, and ordinary at the end of a run.
    _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

fn head_of(incoming: &hyper::Request<Incoming>) -> Request {
    let headers = incoming.headers().iter();
    Request {
        method: incoming.method().to_string(),
        target: incoming.uri().to_string(),
        version: format!("{:?}", incoming.version()),
        headers: headers
            .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
            .collect(),
        ..Request::default()
    }
}
