//! What is known of particular servers. It only sharpens findings that are made without it.

use plimsoll_model::result::Tier;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Other,
    /// It forwards requests, and has no waits of its own.
    Proxy,
    /// It runs the application's code on an event loop.
    EventLoop,
    /// A database with a process or a thread for each connection.
    Database,
    /// A store that runs all commands on one thread.
    KeyValueStore,
}

#[derive(Debug)]
pub struct Product {
    /// The beginnings of its names.
    names: &'static [&'static str],
    pub kind: Kind,
    /// Whether only one thread of a process runs code at a time.
    pub has_interpreter_lock: bool,
    /// The CPU that a new connection costs it and its client together.
    pub connection_ms: f64,
    /// A statement or command that takes more CPU than this reads far more than it returns.
    pub slow_statement_ms: f64,
    /// The settings that give its workers, its processes, its connections to a backend and those of its clients.
    pub workers: Option<&'static str>,
    pub processes: Option<&'static str>,
    pub pool: Option<&'static str>,
    pub connections: Option<&'static str>,
    pub backlog: Option<&'static str>,
    pub descriptors: Option<&'static str>,
    /// Where to find its expensive statements.
    pub statement_log: Option<&'static str>,
}

pub const UNKNOWN: Product = Product {
    names: &[],
    kind: Kind::Other,
    has_interpreter_lock: false,
    connection_ms: 0.2,
    slow_statement_ms: f64::INFINITY,
    workers: None,
    processes: None,
    pool: None,
    connections: None,
    backlog: None,
    descriptors: None,
    statement_log: None,
};
const PROXY: Product = Product { kind: Kind::Proxy, ..UNKNOWN };
const INTERPRETER: Product = Product { has_interpreter_lock: true, ..UNKNOWN };
const JVM: Product = Product { pool: Some("maximumPoolSize in HikariCP"), ..UNKNOWN };

const PRODUCTS: &[Product] = &[
    Product {
        names: &["nginx", "openresty"],
        processes: Some("worker_processes"),
        pool: Some("max_conns"),
        connections: Some("worker_connections"),
        backlog: Some("backlog= in the listen directive"),
        descriptors: Some("worker_rlimit_nofile"),
        ..PROXY
    },
    Product {
        names: &["haproxy"],
        processes: Some("nbthread"),
        pool: Some("maxconn of the server"),
        connections: Some("maxconn"),
        ..PROXY
    },
    Product { names: &["caddy"], pool: Some("max_conns_per_host"), ..PROXY },
    Product { names: &["varnish"], workers: Some("thread_pool_max"), pool: Some("max_connections"), ..PROXY },
    Product { names: &["pgbouncer"], pool: Some("default_pool_size"), ..PROXY },
    Product { names: &["envoy", "traefik", "docker-proxy", "socat"], ..PROXY },
    Product {
        names: &["apache", "httpd"],
        workers: Some("MaxRequestWorkers"),
        backlog: Some("ListenBacklog"),
        ..UNKNOWN
    },
    Product {
        names: &["php-fpm"],
        workers: Some("pm.max_children"),
        processes: Some("pm.max_children"),
        backlog: Some("listen.backlog"),
        descriptors: Some("rlimit_files"),
        ..UNKNOWN
    },
    Product { names: &["node", "bun", "deno"], kind: Kind::EventLoop, ..UNKNOWN },
    Product {
        names: &["uvicorn", "hypercorn", "granian"],
        kind: Kind::EventLoop,
        processes: Some("--workers"),
        ..INTERPRETER
    },
    Product { names: &["daphne", "aiohttp", "falcon"], kind: Kind::EventLoop, ..INTERPRETER },
    Product {
        names: &["gunicorn"],
        workers: Some("--workers or --threads"),
        processes: Some("--workers"),
        backlog: Some("--backlog"),
        ..INTERPRETER
    },
    Product {
        names: &["uwsgi"],
        workers: Some("processes or threads"),
        processes: Some("processes"),
        ..INTERPRETER
    },
    Product { names: &["waitress"], workers: Some("--threads"), ..INTERPRETER },
    Product {
        names: &["puma"],
        workers: Some("threads or workers"),
        processes: Some("workers"),
        ..INTERPRETER
    },
    Product { names: &["python", "ruby", "unicorn", "bundle"], ..INTERPRETER },
    Product { names: &["tomcat"], workers: Some("maxThreads"), backlog: Some("acceptCount"), ..JVM },
    Product { names: &["jetty"], workers: Some("maxThreads"), ..JVM },
    Product { names: &["java"], workers: Some("maxThreads in Tomcat and Jetty"), ..JVM },
    // Each connection starts a process, checks a password, and fills that process's caches.
    Product {
        names: &["postgres", "postmaster"],
        kind: Kind::Database,
        connection_ms: 20.0,
        slow_statement_ms: 0.5,
        statement_log: Some("pg_stat_statements"),
        ..UNKNOWN
    },
    Product {
        names: &["mariadb", "mysqld"],
        kind: Kind::Database,
        connection_ms: 0.5,
        slow_statement_ms: 0.5,
        statement_log: Some("the slow query log"),
        ..UNKNOWN
    },
    Product {
        names: &["redis", "valkey"],
        kind: Kind::KeyValueStore,
        slow_statement_ms: 0.1,
        statement_log: Some("SLOWLOG GET"),
        ..UNKNOWN
    },
    Product { names: &["memcached"], kind: Kind::KeyValueStore, ..UNKNOWN },
];

/// The beginnings of the names that runtimes give their threads. The kernel keeps 15 bytes of a name.
pub const COLLECTOR_THREADS: &[&str] =
    &["GC Thread", "VM Thread", "G1 ", "ZWorker", "ZDriver", "Shenandoah", ".NET Server GC", ".NET BGC"];
pub const COMPILER_THREADS: &[&str] = &["C1 Compiler", "C2 Compiler", "JVMCI", ".NET Tiered"];
pub const EVENT_LOOP_THREADS: &[&str] = &[
    "nioEventLoop",
    "epollEventLoop",
    "multiThreadIoEv",
    "reactor-http",
    "vert.x-eventloo",
    "tokio-runtime",
];

impl Product {
    pub fn of(tier: &Tier) -> &'static Self {
        tier.server.as_deref().and_then(Self::find).unwrap_or_else(|| Self::named(tier.program()))
    }

    pub fn named(name: &str) -> &'static Self {
        Self::find(name).unwrap_or(&UNKNOWN)
    }

    /// A name may go on with a version or a suffix, as in `python3`, `mariadbd` and `redis-server`, but `bundle` is
    /// not `bun`.
    fn find(name: &str) -> Option<&'static Self> {
        let is_suffix = |rest: &str| rest.is_empty() || rest == "d" || !rest.starts_with(char::is_alphabetic);
        let fits = |known: &&str| name.strip_prefix(known).is_some_and(is_suffix);
        PRODUCTS.iter().find(|product| product.names.iter().any(fits))
    }

    pub fn is_store(&self) -> bool {
        matches!(self.kind, Kind::Database | Kind::KeyValueStore)
    }

    /// Whether a few threads serve all its connections, so that it has no workers to run out of.
    pub fn is_event_driven(&self) -> bool {
        matches!(self.kind, Kind::Proxy | Kind::EventLoop | Kind::KeyValueStore) && self.workers.is_none()
    }
}

/// How a tier can stop opening a connection to its backend for each request.
pub fn pooling_advice(caller: &str, backend: &str) -> String {
    match (caller.starts_with("nginx"), backend.starts_with("php-fpm")) {
        (true, true) => "Connect to php-fpm over a Unix socket.".to_owned(),
        (true, false) => {
            "Add keepalive to the upstream block, with proxy_http_version 1.1 and proxy_set_header Connection \"\".".to_owned()
        }
        _ => format!("Make {caller} reuse its connections to {backend}: use a pool, or persistent connections."),
    }
}

/// ` (pm.max_children)`, if the setting is known.
pub fn in_brackets(setting: Option<&str>) -> String {
    setting.map(|setting| format!(" ({setting})")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_copy_is_the_same_product_and_a_longer_word_is_not() {
        let kind = |name: &str| Product::of(&Tier { name: name.to_owned(), ..Tier::default() }).kind;
        assert_eq!(
            ["nginx #2", "mariadbd", "redis-server"].map(kind),
            [Kind::Proxy, Kind::Database, Kind::KeyValueStore]
        );
        assert_eq!(["bundle", "nodes", "postgrest"].map(kind), [Kind::Other; 3]);
    }
}
