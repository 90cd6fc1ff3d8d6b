//! Whether a local port is listened on, without connecting to it: the server is to see only the load.

use std::fs;
use std::net::IpAddr;

/// The port, if `host` is this machine and its listeners can be seen.
pub fn local(host: &str, port: u16) -> Option<u16> {
    let loopback = host.parse::<IpAddr>().map_or(host == "localhost", |address| address.is_loopback());
    (loopback && fs::exists(TABLES[0]).unwrap_or(false)).then_some(port)
}

const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];

pub(super) fn is_listened_on(port: u16) -> bool {
    TABLES
        .iter()
        .filter_map(|path| fs::File::open(path).ok())
        .any(|table| lists(std::io::BufReader::new(table), port))
}

fn lists(table: impl std::io::BufRead, port: u16) -> bool {
    const LISTEN: &str = "0A";
    let wanted = format!(":{port:04X}");
    // Listeners come first, before what may be a hundred thousand connections.
    let lines = table.lines().map_while(Result::ok).skip(1);
    let mut listeners = lines.take_while(|line| line.split_whitespace().nth(3) == Some(LISTEN));
    listeners.any(|line| line.split_whitespace().nth(1).is_some_and(|address| address.ends_with(&wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listener_counts() {
        let table = "sl local_address rem_address st\n0: 0100007F:1F90 00000000:0000 0A\n1: 0100007F:0050 0100007F:9000 06\n";
        assert_eq!([8080, 80].map(|port| lists(table.as_bytes(), port)), [true, false]);
    }
}
