//! The messages that servers print among their requests, as when both go to a container's output.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern::{ISO_TIME, compile};

static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        // nginx, and the scripts of its image.
        r"\d{4}/\d\d/\d\d [\d:]{8} \[[a-z]+\] \d+#\d+: ",
        r"(?:/docker-entrypoint|\d\d-[\w-]+)\.sh: ",
        // Apache, and PHP-FPM.
        r"\[\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}\] \[[\w:]+\] ",
        r"\bAH\d{5}: ",
        r"\[\d\d-\w{3}-\d{4} [\d:.]+\] [A-Z]+: ",
        // HAProxy: its state, connections that failed, and those in TCP mode.
        r"\[(?:NOTICE|WARNING|ALERT)\] ",
        r"\b(?:Proxy \S+ (?:started|stopped)|Server \S+/\S+ is (?:UP|DOWN|going)|(?:backend|proxy) \S+ has no server)",
        r"\b(?:Stopping (?:frontend|backend|proxy) |Health check for server |Connect from \S+ to )",
        r":\d+ \[\d\d/\w{3}/\d{4}:[\d:.]+\] (?:\S+/\S+: |\S+ \S+/\S+ -?\d+/-?\d+/\+?\d+ \+?\d+ \S\S )",
        // Envoy, Caddy's console format, and ingress-nginx's controller.
        r"\[[\d-]{10} [\d:.]+\]\[\d+\]\[[a-z]+\]",
        r"\t(?:http\.log\.error|http\.handlers\.|admin\b)",
        r"\b[IWEF]\d{4} [\d:.]+ +\d+ \S+\.go:\d+\] ",
        // ingress-nginx's banner, and its connections that are not HTTP.
        r"(?:-{79}|NGINX Ingress controller|\b(?:Release|Build|Repository|nginx version): +\S+)$",
        r"\] ?(?:TCP|UDP) \d{3} \d+ \d+ [\d.]+$",
        // Traefik 3 and 2.
        &format!(r"{ISO_TIME}\S* \S*(?:DBG|INF|WRN|ERR|FTL)\b"),
        r#"time="[^"]+" level=[a-z]+ msg="#,
    ];
    // What comes after a quote may be a client's text.
    compile(&format!(r#"^[^"]*?(?:{})"#, starts.join("|"))).expect("the pattern is valid")
});

pub fn is_message(line: &str) -> bool {
    MESSAGE.is_match(line.as_bytes())
}

/// Whether a level appears between tabs, as in Caddy's console format. Its requests have one too.
pub fn has_level(line: &str) -> bool {
    static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"^[^\t]*\t(?:\x1b\[\d+m)?(?:DEBUG|INFO|WARN|ERROR)(?:\x1b\[0m)?\t")
            .expect("the pattern is valid")
    });
    LEVEL.is_match(line.as_bytes())
}
