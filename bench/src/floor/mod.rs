//! The cheapest clients that we know how to write. They parse nothing and record nothing: they know how long the
//! response is, and count its bytes.

mod http1;
mod http2;
mod tls;

use std::net::SocketAddrV4;

use anyhow::{Result, bail};

use crate::rows::{Goal, Reuse, Row, Traffic};

pub fn run(row: &Row, server: SocketAddrV4) -> Result<()> {
    let close = if row.workload.reuse == Reuse::Never { "Connection: close\r\n" } else { "" };
    let request = format!("GET / HTTP/1.1\r\nHost: {server}\r\n{close}\r\n");
    match &row.goal {
        Goal::Speed(..) => match row.workload.traffic {
            Traffic::Tls => tls::closed_loop(row.workload, server, &request),
            Traffic::Http2 { streams } => http2::closed_loop(row.workload.connections, streams, server),
            _ => http1::closed_loop(row.workload, server, &request),
        },
        Goal::Pace(target) => http1::paced(row.workload, server, &request, target.per_second),
        Goal::Memory(_) => bail!("the floor cannot send row {}", row.name),
    }
}
