//! A server that keeps an access log.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::{Folder, Response, Server};

pub struct Logging {
    pub server: Server,
    pub log: String,
    _folder: Folder,
}

impl Logging {
    /// `statuses` gives, for each request by its number, the status to answer with and the one to log.
    pub fn start(statuses: fn(u64) -> (u16, Option<u16>)) -> Self {
        let folder = Folder::new();
        let log = folder.write("access.log", "{\"status\": 500, \"bytes\": 2, \"note\": \"from before\"}\n");
        let (file, count) = (File::options().append(true).open(&log).unwrap(), AtomicU64::new(0));
        let server = Server::http(move |_| {
            let (answered, logged) = statuses(count.fetch_add(1, Ordering::Relaxed));
            let line = logged.map(|status| format!("{{\"status\": {status}, \"bytes\": 2}}\n"));
            (&file).write_all(line.unwrap_or_default().as_bytes()).unwrap();
            Response::status(answered)
        });
        Self { server, log, _folder: folder }
    }
}
