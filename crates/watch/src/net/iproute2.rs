//! Sockets and shapers on another machine, through iproute2's `ss` and `tc`.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use plimsoll_model::result::Shaper;
use plimsoll_remote::quote;

use super::socket::{
    Address, Families, ListeningSocket, MAX_CONNECTIONS, MIN_UNREAD_BYTES, SocketSource, TIME_WAIT_SECONDS,
    TcpEnd, TcpState, UnixConnection, canonical,
};
use super::traffic::Traffic;
use crate::machine::RemoteShell;

pub struct Iproute2 {
    shell: Arc<RemoteShell>,
    /// The prefix that runs a command in the namespace.
    nsenter: String,
}

impl Iproute2 {
    /// `None` if `ss` is missing or the namespace may not be entered.
    pub fn find(shell: &Arc<RemoteShell>, pid: Option<u32>) -> io::Result<Option<Self>> {
        let nsenter = pid.map(|pid| format!("nsenter -t {pid} -n ")).unwrap_or_default();
        let works = shell.run(&format!("{nsenter}ss -Hltn"), &mut io::sink())? == 0;
        Ok(works.then(|| Self { shell: shell.clone(), nsenter }))
    }
}

impl SocketSource for Iproute2 {
    fn listeners(&mut self, families: Families) -> io::Result<Vec<ListeningSocket>> {
        if !families.tcp && !families.unix {
            return Ok(Vec::new());
        }
        let nsenter = &self.nsenter;
        let tcp = if families.tcp { format!("{nsenter}ss -Hltnem") } else { ":".to_owned() };
        let unix = if families.unix { format!("{nsenter}ss -Hlxn") } else { ":".to_owned() };
        Ok(listeners(&self.shell.output(&format!("{tcp}; {unix}"))?))
    }

    fn tcp(&mut self, state: TcpState, except: &[SocketAddr], limit: usize) -> io::Result<Vec<TcpEnd>> {
        let state = if state == TcpState::Established { "established" } else { "time-wait" };
        let others: Vec<String> = except
            .iter()
            .map(|address| format!("not sport = :{} and not dst {address}", address.port()))
            .collect();
        let filter =
            if others.is_empty() { String::new() } else { quote(&others.join(" and ")).into_owned() };
        // `ss -i` puts a socket's traffic on a second line.
        let script = format!("{}ss -Htnei state {state} {filter} | head -n {}", self.nsenter, 2 * limit);
        Ok(self.shell.output(&script)?.replace("\n\t", " ").lines().filter_map(tcp_end).take(limit).collect())
    }

    fn unix(&mut self) -> io::Result<Vec<UnixConnection>> {
        let script = format!("{}ss -Hxn | head -n {}", self.nsenter, 2 * MAX_CONNECTIONS);
        let connections = self.shell.output(&script)?;
        let named = connections.lines().filter_map(unix_line).filter(|line| line.name != "*");
        let connection = |line: UnixLine| UnixConnection {
            server: line.name,
            client_inode: line.peer_inode,
            has_unread: line.queue >= MIN_UNREAD_BYTES,
        };
        Ok(named.map(connection).collect())
    }

    fn shapers(&mut self) -> io::Result<BTreeMap<String, Shaper>> {
        let script = format!(
            r#"all=$({0}tc -s qdisc show); echo "$all"
               echo "$all" | while read -r _ kind _ _ name _; do
                   [ "$kind" = htb ] && echo "classes $name" $({0}tc class show dev "$name")
               done"#,
            self.nsenter
        );
        Ok(shapers(&self.shell.output(&script)?))
    }
}

/// `ss -m` puts a socket's memory on a line of its own, after the socket's.
fn listeners(output: &str) -> Vec<ListeningSocket> {
    let mut all: Vec<ListeningSocket> = Vec::new();
    for line in output.lines() {
        if let Some(unix) = unix_line(line).filter(|unix| unix.listening) {
            let (address, limit) = (Address::Unix(unix.name), Some(unix.limit));
            all.push(ListeningSocket {
                address,
                inode: unix.inode,
                uid: None,
                queue: unix.queue,
                limit,
                drops: None,
            });
        }
        all.extend(tcp_listener(line));
        if let Some(((_, memory), last)) = line.split_once("skmem:(").zip(all.last_mut()) {
            last.drops = memory.split([',', ')']).find_map(|part| part.strip_prefix('d')?.parse().ok());
        }
    }
    all
}

fn tcp_listener(line: &str) -> Option<ListeningSocket> {
    let ["LISTEN", queue, limit, local, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (address, inode) = (Address::Tcp(address(local)?), inode(line)?);
    Some(ListeningSocket {
        address,
        inode,
        // `ss` leaves out the uid of root.
        uid: line
            .split_whitespace()
            .find_map(|word| word.strip_prefix("uid:"))
            .map_or(Some(0), |uid| uid.parse().ok()),
        queue: queue.parse().ok()?,
        limit: limit.parse().ok(),
        drops: None,
    })
}

/// When it is asked for one state, `ss` omits the state column.
fn tcp_end(line: &str) -> Option<TcpEnd> {
    let mut words = line.split_whitespace();
    let (unread, local, peer) = (words.next()?, address(words.nth(1)?)?, address(words.next()?)?);
    // The timer is truncated to whole seconds, and at first it shows `1min`.
    let left = line.split_once("(timewait,").and_then(|(_, rest)| match rest.split_once(',')?.0 {
        time if time.contains("min") => Some(TIME_WAIT_SECONDS),
        time => time.strip_suffix("sec")?.parse::<f64>().ok().map(|seconds| seconds + 1.0),
    });
    Some(TcpEnd {
        local,
        peer,
        inode: inode(line).unwrap_or(0),
        closed_for: TIME_WAIT_SECONDS - left.unwrap_or(0.0),
        has_unread: unread.parse::<u64>().ok()? >= MIN_UNREAD_BYTES,
        traffic: traffic(line),
    })
}

fn traffic(line: &str) -> Option<Traffic> {
    // `ss` leaves out a value of zero.
    let number = |key| value(line, key).unwrap_or(0);
    Some(Traffic {
        since_sent_ms: number("lastsnd:"),
        since_received_ms: number("lastrcv:"),
        since_ack_ms: number("lastack:"),
        unacknowledged: number("unacked:"),
        segments_sent: number("segs_out:"),
        segments_received: value(line, "segs_in:")?,
        data_segments_sent: number("data_segs_out:"),
        data_segments_received: number("data_segs_in:"),
    })
}

fn inode(line: &str) -> Option<u64> {
    value(line, "ino:")
}

fn value<T: FromStr>(line: &str, key: &str) -> Option<T> {
    line.split_whitespace().find_map(|word| word.strip_prefix(key)?.parse().ok())
}

/// Such as `127.0.0.53%lo:53`, `[::1]:80`, or `*:80` for both families.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.rsplit_once(':')?;
    let ip: IpAddr = match host.split('%').next()?.trim_matches(['[', ']']) {
        "*" => Ipv6Addr::UNSPECIFIED.into(),
        host => host.parse().ok()?,
    };
    Some(canonical(ip, port.parse().ok()?))
}

struct UnixLine {
    listening: bool,
    queue: u64,
    limit: u64,
    name: String,
    inode: u64,
    peer_inode: u64,
}

fn unix_line(line: &str) -> Option<UnixLine> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let ["u_str" | "u_seq", state, queue, limit, name @ .., inode, _, peer_inode] = &words[..] else {
        return None;
    };
    // Some versions print an inode above 2³¹ as a negative number.
    let unsigned = |word: &str| word.parse::<i64>().ok().map(|number| u64::from(number as u32));
    Some(UnixLine {
        listening: *state == "LISTEN",
        queue: queue.parse().ok()?,
        limit: limit.parse().ok()?,
        name: name.join(" "),
        inode: unsigned(inode)?,
        peer_inode: unsigned(peer_inode)?,
    })
}

/// Reads `tc -s qdisc show`, followed by a line of `classes NAME …` for each interface that has htb.
fn shapers(output: &str) -> BTreeMap<String, Shaper> {
    let mut shapers = BTreeMap::<String, Shaper>::new();
    for (line, next) in output.lines().zip(output.lines().skip(1).chain([""])) {
        let ["qdisc", kind, _, "dev", name, ..] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
        let rate = match kind {
            "tbf" | "netem" => after(line, "rate").find_map(bits_per_second),
            "cake" => after(line, "bandwidth").find_map(bits_per_second),
            "htb" => (output.lines().find(|line| line.starts_with(&format!("classes {name} "))))
                .and_then(|classes| after(classes, "ceil").filter_map(bits_per_second).reduce(f64::max)),
            _ => None,
        };
        let tighter = |rate: &f64| shapers.get(name).is_none_or(|other| *rate < other.bits_per_second);
        if let Some(bits_per_second) = rate.filter(tighter) {
            let counter = |key| after(next, key).next()?.trim_end_matches(',').parse().ok();
            let (overlimits, dropped_packets) = (counter("overlimits"), counter("(dropped"));
            shapers.insert(
                name.to_owned(),
                Shaper { kind: kind.to_owned(), bits_per_second, overlimits, dropped_packets },
            );
        }
    }
    shapers
}

/// Each word that follows `key`.
fn after<'a>(line: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    line.split(' ').zip(line.split(' ').skip(1)).filter(move |(word, _)| *word == key).map(|(_, next)| next)
}

fn bits_per_second(rate: &str) -> Option<f64> {
    let rate = rate.strip_suffix("bit")?;
    let units = [("K", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("", 1.0)];
    units.iter().find_map(|(prefix, scale)| Some(rate.strip_suffix(prefix)?.parse::<f64>().ok()? * scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_listeners_of_both_kinds() {
        let output = "LISTEN 3 511 *:80 *:* uid:33 ino:1345 sk:1 v6only:0 <->\n\t skmem:(r0,rb131072,bl0,d12)\n\
                      LISTEN 0 4096 127.0.0.53%lo:53 0.0.0.0:* ino:9 sk:2 <->\n\
                      u_dgr UNCONN 0 0 /dev/log 5 * 0\n\
                      u_str LISTEN 7 128 /run/php/a b.sock -2 * 0\n";
        let read: Vec<_> = listeners(output)
            .iter()
            .map(|l| (l.address.to_string(), l.inode, l.queue, l.limit, l.drops))
            .collect();
        assert_eq!(
            read,
            [
                ("[::]:80".to_owned(), 1345, 3, Some(511), Some(12)),
                ("127.0.0.53:53".to_owned(), 9, 0, Some(4096), None),
                ("unix:/run/php/a b.sock".to_owned(), 4_294_967_294, 7, Some(128), None),
            ]
        );
    }

    #[test]
    fn a_closed_connection_has_an_age() {
        let end = |timer: &str| {
            tcp_end(&format!("0 0 [::ffff:10.0.0.1]:9000 [::1]:4 timer:(timewait,{timer},0) ino:0")).unwrap()
        };
        assert_eq!(end("1min").local.to_string(), "10.0.0.1:9000");
        assert_eq!(
            ["1min", "59sec", "12sec", "3.120ms"].map(|timer| end(timer).closed_for),
            [0.0, 0.0, 47.0, 60.0]
        );
    }

    #[test]
    fn the_tightest_shaper_of_each_interface_counts() {
        let output = "qdisc noqueue 0: dev lo root refcnt 2\n Sent 0 bytes 0 pkt (dropped 0, overlimits 0 requeues 0)\n\
                      qdisc netem 1: dev a root limit 1000 delay 5ms rate 1Gbit\n Sent 9 bytes 1 pkt (dropped 0, overlimits 0)\n\
                      qdisc tbf 2: dev a parent 1: rate 2500Kbit burst 32Kb\n Sent 9 bytes 1 pkt (dropped 4, overlimits 70 requeues 0)\n\
                      qdisc htb 1: dev b root refcnt 2 r2q 10 default 0x10\n Sent 0 bytes 0 pkt (dropped 0, overlimits 1 requeues 0)\n\
                      classes b class htb 1:10 root rate 1Mbit ceil 5Mbit class htb 1:20 root rate 1Mbit ceil 20Mbit\n";
        let found = shapers(output);
        let tbf = Shaper {
            kind: "tbf".to_owned(),
            bits_per_second: 2.5e6,
            overlimits: Some(70),
            dropped_packets: Some(4),
        };
        assert_eq!((found.len(), &found["a"], found["b"].bits_per_second), (2, &tbf, 2e7));
    }
}
