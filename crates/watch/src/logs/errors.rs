//! Finds, in an error log, the lines in which a server says that something ran out.

use std::sync::LazyLock;

use plimsoll_formats::access_log::Entry;
use plimsoll_model::result::{ErrorLog, LogError, LogErrorKind as Kind};
use regex::Regex;

use super::follow::Follower;

/// Each known message, and the server that writes it. Only the match is ever quoted, and no pattern matches free
/// text, so that nothing from a request (a token in a URL, a password in a stack trace) can reach a result.
const MESSAGES: &[(Kind, Option<&str>, &str)] = &[
    (Kind::Connections, Some("nginx"), r"[0-9]{1,9} worker_connections are not enough"),
    (Kind::ClientConnections, Some("nginx"), r#"limiting connections by zone "[A-Za-z0-9_.-]{1,40}""#),
    (
        Kind::RateLimit,
        Some("nginx"),
        r#"limiting requests, excess: [0-9.]{1,12} by zone "[A-Za-z0-9_.-]{1,40}""#,
    ),
    (
        Kind::RateLimit,
        Some("nginx"),
        r#"delaying request, excess: [0-9.]{1,12}, by zone "[A-Za-z0-9_.-]{1,40}""#,
    ),
    (Kind::Backlog, Some("nginx"), r"\(11: Resource temporarily unavailable\) while connecting to upstream"),
    (Kind::Ports, Some("nginx"), r"\(99: Cannot assign requested address\) while connecting to upstream"),
    (
        Kind::BackEnd,
        Some("nginx"),
        r"\((111: Connection refused|2: No such file or directory)\) while connecting to upstream",
    ),
    (Kind::BackEnd, Some("nginx"), r"no live upstreams|upstream timed out"),
    (Kind::Crash, Some("nginx"), r"worker process [0-9]{1,9} exited on signal [0-9]{1,2}"),
    (Kind::Workers, Some("apache"), r"server reached MaxRequestWorkers setting|scoreboard is full"),
    (
        Kind::BackEnd,
        Some("apache"),
        r"AH01079: failed to make connection to backend|AH01114: HTTP: failed to make connection to backend",
    ),
    (Kind::Crash, Some("apache"), r"child pid [0-9]{1,9} exit signal [A-Za-z ]{1,30} \([0-9]{1,2}\)"),
    (Kind::Workers, Some("php-fpm"), r"server reached (pm\.)?max_children setting \([0-9]{1,9}\)"),
    (Kind::Crash, Some("php-fpm"), r"child [0-9]{1,9} exited on signal (4|6|7|8|9|11)(?-u:\b)"),
    (Kind::Descriptors, None, r"[Tt]oo many open files|EMFILE"),
    (
        Kind::Memory,
        None,
        r"Cannot allocate memory|JavaScript heap out of memory|java\.lang\.OutOfMemoryError",
    ),
];

static PATTERNS: LazyLock<(Regex, Vec<Regex>)> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the messages are valid patterns");
    let patterns: Vec<_> = MESSAGES.iter().map(|(_, _, pattern)| *pattern).collect();
    (compile(&patterns.join("|")), patterns.into_iter().map(compile).collect())
});

#[derive(Default)]
pub struct ErrorTally {
    lines: u64,
    errors: Vec<LogError>,
}

impl ErrorTally {
    pub fn add(&mut self, line: &str) {
        self.lines += 1;
        let Some((kind, server, quote)) = error_in(line) else { return };
        match self.errors.iter_mut().find(|error| error.kind == kind) {
            Some(error) => error.lines += 1,
            None => self.errors.push(LogError {
                kind,
                server: server.map(str::to_owned),
                lines: 1,
                quote: quote.to_owned(),
            }),
        }
    }

    pub fn finish(self, follower: &Follower) -> ErrorLog {
        ErrorLog {
            host: follower.files.machine.name().to_owned(),
            path: follower.files.log.clone(),
            lines: self.lines,
            complaints: self.errors,
            gap: follower.gap.clone(),
        }
    }
}

fn error_in(line: &str) -> Option<(Kind, Option<&'static str>, &str)> {
    // What follows these was written by a client, as is much of an access line in a log that mixes both.
    let from_server = [", client: ", ", referer: "]
        .iter()
        .fold(line, |line, start| line.split_once(start).map_or(line, |(before, _)| before));
    let (any, each) = &*PATTERNS;
    let quote = any.find(from_server).filter(|_| Entry::parse(line).is_none())?.as_str();
    let (kind, server, _) = MESSAGES[each.iter().position(|pattern| pattern.is_match(quote))?];
    Some((kind, server, quote))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_server_is_understood() {
        let lines = [
            (Kind::Connections, "[warn] 9#9: 16 worker_connections are not enough, reusing connections"),
            (Kind::Descriptors, "[crit] 9#9: accept4() failed (24: Too many open files)"),
            (
                Kind::Descriptors,
                "http: Accept error: accept tcp [::]:80: accept4: too many open files; retrying",
            ),
            (Kind::ClientConnections, r#"[error] 9#9: *4 limiting connections by zone "addr", client: ::1"#),
            (
                Kind::RateLimit,
                r#"[warn] 9#9: *4 delaying request, excess: 0.980, by zone "one", client: ::1"#,
            ),
            (
                Kind::Backlog,
                "connect() to unix:/run/php.sock failed (11: Resource temporarily unavailable) while connecting to upstream",
            ),
            (Kind::BackEnd, "connect() failed (111: Connection refused) while connecting to upstream"),
            (
                Kind::Workers,
                "[mpm_prefork:error] [pid 9] AH00161: server reached MaxRequestWorkers setting, consider",
            ),
            (
                Kind::Workers,
                "WARNING: [pool www] server reached pm.max_children setting (5), consider raising it",
            ),
            (
                Kind::Crash,
                "WARNING: [pool www] child 12 exited on signal 11 (SIGSEGV) after 3.1 seconds from start",
            ),
            (Kind::Crash, "[core:notice] [pid 9] AH00052: child pid 12 exit signal Segmentation fault (11)"),
        ];
        for (kind, line) in lines {
            assert_eq!(error_in(line).map(|found| found.0), Some(kind), "{line}");
        }
    }

    #[test]
    fn a_quote_contains_nothing_from_the_request() {
        let line = r#"*4 limiting requests, excess: 5.320 by zone "one", client: ::1, request: "GET /?token=s3 HTTP/1.1""#;
        assert_eq!(error_in(line).unwrap().2, r#"limiting requests, excess: 5.320 by zone "one""#);
    }

    #[test]
    fn routine_lines_and_text_from_clients_are_ignored() {
        for line in [
            r#"[error] 9#9: *4 access forbidden by rule, client: ::1, request: "GET /EMFILE HTTP/1.1""#,
            r#"*4 limiting requests, dry run, excess: 5.320 by zone "one", client: ::1"#,
            r#"::1 - - [01/Mar/2026:12:00:00 +0000] "GET /EMFILE HTTP/1.1" 404 9"#,
            "NOTICE: [pool www] child 12 exited with code 0 after 3.1 seconds from start",
        ] {
            assert_eq!(error_in(line), None, "{line}");
        }
    }
}
