//! A log's requests in the order and at the times that they came, to be sent again.

use std::time::Duration;

use indexmap::IndexSet;
use plimsoll_model::plan::Method;
use plimsoll_model::result::{LeftOut, LogFile};
use plimsoll_model::{Invalid, show};

use super::entry::{Entry, Time};
use super::read::{self, Sink, Source};
use super::target;

/// The most memory that a replay may take, in bytes: 16 for each request, and each distinct URL once.
const MAX_REPLAY_BYTES: usize = 500_000_000;
/// What a distinct URL takes while the log is read, beyond its own bytes.
const URL_OVERHEAD: usize = 56;
const MICROS: i64 = 1_000_000;

/// There is at least one request.
#[derive(Debug, Clone, PartialEq)]
pub struct Replay {
    /// Earliest first.
    records: Vec<Record>,
    methods: Vec<Method>,
    targets: Vec<Box<str>>,
    pub left_out: LeftOut,
    /// Each file's counts, with its unreadable lines and any damage.
    pub files: Vec<LogFile>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Record {
    /// Since 1970.
    micros: i64,
    target: u32,
    method: u16,
    status: u16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Replayed<'a> {
    /// Since the first request.
    pub offset: Duration,
    pub method: &'a Method,
    /// A path and query in printable ASCII. It may begin with two slashes, so append it to an origin and never
    /// resolve it against one. It may hold credentials.
    pub target: &'a str,
    /// What the server answered at the time.
    pub status: u16,
}

impl Replay {
    /// Reads the requests that have one of `methods`; with none given, those that are GET or HEAD.
    pub fn read(source: Source, methods: &[Method]) -> Result<Self, Invalid> {
        Self::read_within(MAX_REPLAY_BYTES, source, methods)
    }

    pub(super) fn read_within(max_bytes: usize, source: Source, methods: &[Method]) -> Result<Self, Invalid> {
        let methods =
            if methods.is_empty() { vec![Method::get(), "HEAD".parse()?] } else { methods.to_vec() };
        let mut collector = Collector { methods, max_bytes, ..Collector::default() };
        let files = read::all(source, &mut collector)?;
        let Collector { methods, targets, mut records, whole_seconds, left_out, .. } = collector;
        if records.is_empty() {
            let names: Vec<&str> = methods.iter().map(Method::as_str).collect();
            let cause = format!("the log has no {} request with a path", names.join(" or "));
            return Err(Invalid::new(cause, "name the methods to send, or give another log"));
        }
        spread(&mut records[..whole_seconds]);
        records.sort_by_key(|record| record.micros);
        records.shrink_to_fit();
        Ok(Self { records, methods, targets: targets.into_iter().collect(), left_out, files })
    }

    pub fn count(&self) -> usize {
        self.records.len()
    }

    /// The request at this index, in order of time.
    pub fn get(&self, index: usize) -> Option<Replayed<'_>> {
        let Record { micros, target, method, status } = *self.records.get(index)?;
        Some(Replayed {
            offset: Duration::from_micros(micros.abs_diff(self.records[0].micros)),
            method: &self.methods[usize::from(method)],
            target: &self.targets[target as usize],
            status,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Replayed<'_>> {
        (0..).map_while(|index| self.get(index))
    }

    /// The offset of the last request.
    pub fn span(&self) -> Duration {
        self.get(self.count() - 1).map_or(Duration::ZERO, |last| last.offset)
    }
}

/// Sent as logged, a second's requests would all leave at once, in a burst that the server never saw.
fn spread(records: &mut [Record]) {
    records.sort_by_key(|record| record.micros);
    for second in records.chunk_by_mut(|a, b| a.micros == b.micros) {
        let count = second.len() as i64;
        second.iter_mut().zip(0..).for_each(|(record, at)| record.micros += at * MICROS / count);
    }
}

#[derive(Default)]
struct Collector {
    methods: Vec<Method>,
    targets: IndexSet<Box<str>>,
    records: Vec<Record>,
    /// How many records, at the front, come from files that log whole seconds.
    whole_seconds: usize,
    /// Where the records of the file being read begin.
    file_start: usize,
    left_out: LeftOut,
    size: usize,
    max_bytes: usize,
}

impl Sink for Collector {
    fn add(&mut self, time: Time, entry: &Entry) -> Result<(), Invalid> {
        let Some((method, target)) = entry.method.as_deref().zip(target::sendable(entry)) else {
            self.left_out.unusable += 1;
            return Ok(());
        };
        let Some(method) = self.methods.iter().position(|wanted| wanted.as_str() == method) else {
            self.left_out.method += 1;
            return Ok(());
        };
        let target = self.targets.get_index_of(&*target).unwrap_or_else(|| {
            self.size += target.len() + URL_OVERHEAD;
            self.targets.insert_full(target.into()).0
        });
        self.size += size_of::<Record>();
        if self.size > self.max_bytes {
            let (limit, count) =
                (show::bytes(self.max_bytes as f64), show::counted(self.records.len() as u64, "request"));
            let cause = format!("a replay may take {limit} of memory, which the first {count} filled");
            return Err(Invalid::new(cause, "replay a shorter part of the log"));
        }
        let micros = (time.seconds * MICROS as f64).round() as i64;
        self.records.push(Record {
            micros,
            target: target as u32,
            method: method as u16,
            status: entry.status,
        });
        Ok(())
    }

    fn end_file(&mut self) {
        let added = self.records.len() - self.file_start;
        if self.records[self.file_start..].iter().all(|record| record.micros % MICROS == 0) {
            self.records[self.whole_seconds..].rotate_right(added);
            self.whole_seconds += added;
        }
        self.file_start = self.records.len();
    }
}
