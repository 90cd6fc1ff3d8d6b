//! The Prometheus endpoint.

use std::io::{Read as _, Write as _};
use std::net::{SocketAddr, TcpStream};

use rustix::process::Signal;

use crate::support::{Plimsoll, Port, Response, Server, wait_until};

fn get(address: SocketAddr, path: &str) -> String {
    let mut response = String::new();
    if let Ok(mut stream) = TcpStream::connect(address) {
        write!(stream, "GET {path} HTTP/1.1\r\nHost: a\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
    }
    response
}

fn sample(page: &str, name: &str) -> u64 {
    page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0)
}

#[test]
fn it_serves_the_metrics_so_far_on_loopback_while_a_client_stalls() {
    let server = Server::http(|request| Response::status(if request.number % 2 == 0 { 503 } else { 200 }));
    let port = Port::reserved();
    let flags = format!("-r 50 -d 60s --json - --prometheus {}", port.address.port());
    let running = Plimsoll::new().args([server.url()]).flags(&flags).start();
    wait_until("it listens", || get(port.address, "/").starts_with("HTTP/1.1 404"));
    let _silent = TcpStream::connect(port.address).unwrap();
    let mut page = String::new();
    wait_until("requests are counted", || {
        page = get(port.address, "/metrics");
        sample(&page, "plimsoll_requests_ok_total") > 0
    });
    if cfg!(target_os = "linux") {
        let listener = format!("0100007F:{:04X} 00000000:0000 0A", port.address.port());
        assert!(std::fs::read_to_string("/proc/net/tcp").unwrap().contains(&listener));
    }
    running.signal(Signal::INT);
    let (ran, ok) = (running.wait().result(), sample(&page, "plimsoll_requests_ok_total"));
    assert!(
        ran.series
            .iter()
            .scan(0, |sum, second| Some(*sum + second.ok).inspect(|all| *sum = *all))
            .any(|sum| sum == ok)
    );
    assert_eq!(sample(&page, "plimsoll_latency_seconds_count"), ok);
    assert_eq!(sample(&page, "plimsoll_replies_total{status=\"200\"}"), ok);
    assert!(sample(&page, "plimsoll_errors_total{kind=\"status\"}") > 0);
}

#[test]
fn a_port_that_is_taken_is_refused_before_any_load() {
    let server = Server::ok();
    let run = Plimsoll::new().args([server.url(), "--prometheus".to_owned(), server.address.to_string()]);
    run.exit().assert_refused(&["--prometheus", "in use"]);
    assert_eq!(server.finish().connection_count(), 0);
}
