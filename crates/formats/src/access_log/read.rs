//! Reads whole logs, and accounts for every line.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use plimsoll_model::result::{LogFile, Overlap, UnreadableLine};
use plimsoll_model::{Invalid, secrets, show};

use super::duplicates::DuplicateLines;
use super::entry::{Entry, Format, Line, Parser, Time};
use super::line_reader::{LineReader, MAX_BYTES_WITHOUT_REQUEST, unreadable};
use super::lines::MAX_LINE_LENGTH;
use super::overlap::{self, Repeated};

const MAX_EXAMPLES: usize = 5;
const MAX_EXAMPLE_LENGTH: usize = 120;
/// A smaller share of lines that another file has too is not worth a note.
const MIN_SHARED_ONE_IN: u64 = 10;
const NO_TIME: &str = "has no time that can be read";

/// The logs to read, and how.
#[derive(Debug, Clone, Copy, Default)]
pub struct Source<'a> {
    /// The path `-` is standard input.
    pub paths: &'a [PathBuf],
    pub window: Window,
    /// Without one, each line's format is recognised.
    pub format: Option<&'a Format>,
}

/// The part of a log that is wanted.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Window {
    pub from: Option<Time>,
    /// The first moment that is left out.
    pub until: Option<Time>,
}

impl Window {
    fn contains(&self, time: Time) -> bool {
        self.from.is_none_or(|from| time.seconds >= from.seconds)
            && self.until.is_none_or(|until| time.seconds < until.seconds)
    }
}

/// Receives the requests of logs, in the order of their lines.
pub(super) trait Sink {
    fn add(&mut self, time: Time, entry: &Entry) -> Result<(), Invalid>;

    fn end_file(&mut self) {}
}

/// Gives `sink` each request within the window, of which there must be one.
pub(super) fn all(source: Source, sink: &mut impl Sink) -> Result<Vec<LogFile>, Invalid> {
    check_paths(source.paths)?;
    let (mut files, mut spans) = (Vec::<LogFile>::new(), Vec::new());
    let mut shared = DuplicateLines::default();
    for (path, repeated) in source.paths.iter().zip(overlap::find(source.paths, source.format)) {
        let mut scan = FileScan::new(source, path, repeated, &mut shared);
        scan.read(path, sink).map_err(|invalid| invalid.at(path.display()))?;
        sink.end_file();
        let LogFile { name, requests, unreadable_lines, .. } = &scan.file;
        tracing::debug!(name, requests, unreadable_lines, ?repeated, "read an access log");
        scan.note_shared_lines();
        let concurrent = spans.iter().position(|earlier| are_concurrent(earlier, &scan.span));
        files.push(LogFile { concurrent_with: concurrent.map(|at| files[at].name.clone()), ..scan.file });
        spans.push(scan.span);
    }
    if files.iter().any(|file| file.requests > 0) { Ok(files) } else { Err(why_empty(&files, source)) }
}

/// Whether most of the shorter is within the other. Rotated files may share a few seconds.
fn are_concurrent(one: &Span, other: &Span) -> bool {
    let (Some(one), Some(other)) = (one, other) else { return false };
    let shared = one.end().min(other.end()) - one.start().max(other.start());
    shared * 2 > (one.end() - one.start()).min(other.end() - other.start()) || one == other
}

/// A mistyped last name should not have to wait for all the other files to be read.
fn check_paths(paths: &[PathBuf]) -> Result<(), Invalid> {
    let mut seen = Vec::new();
    for path in paths {
        if path != Path::new("-")
            && fs::metadata(path).map_err(|error| unreadable(&error).at(path.display()))?.is_dir()
        {
            return Err(Invalid::new("it is a folder", "name the logs inside it").at(path.display()));
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        if seen.contains(&real) {
            return Err(Invalid::new("it is given twice, which would double its rates", "give it once")
                .at(path.display()));
        }
        seen.push(real);
    }
    Ok(())
}

/// The seconds of a file's earliest and latest requests.
type Span = Option<RangeInclusive<i64>>;

/// Reads one file, and counts its lines.
struct FileScan<'a> {
    source: Source<'a>,
    parser: Parser,
    /// The lines at its start that are counted in another file.
    repeated: Option<Repeated>,
    shared: &'a mut DuplicateLines,
    file: LogFile,
    span: Span,
    has_request: bool,
}

impl<'a> FileScan<'a> {
    fn new(
        source: Source<'a>,
        path: &Path,
        repeated: Option<Repeated>,
        shared: &'a mut DuplicateLines,
    ) -> Self {
        let file = LogFile { name: path.display().to_string(), ..LogFile::default() };
        Self {
            source,
            parser: Parser::new(source.format),
            repeated,
            shared,
            file,
            span: None,
            has_request: false,
        }
    }

    fn read(&mut self, path: &Path, sink: &mut impl Sink) -> Result<(), Invalid> {
        let mut reader = LineReader::open(path)?;
        loop {
            let mut outcome = Ok(());
            let progress = reader.read_some(&mut |number, line| {
                if outcome.is_ok() {
                    outcome = self.add_line(number, line, sink);
                }
            });
            outcome?;
            if reader.bytes_read > MAX_BYTES_WITHOUT_REQUEST && !self.has_request {
                let cause = format!(
                    "there is no request in its first {}",
                    show::bytes(MAX_BYTES_WITHOUT_REQUEST as f64)
                );
                return Err(Invalid::new(cause, remedy(self.file.examples.first(), self.source)));
            }
            if !progress.as_ref().is_ok_and(|progress| progress.is_continue()) {
                self.file.damage = progress.err().map(|error| error.to_string());
                return Ok(());
            }
        }
    }

    fn note_shared_lines(&mut self) {
        let shared =
            self.shared.end_file().filter(|(_, lines)| lines * MIN_SHARED_ONE_IN >= self.file.requests);
        self.file.shared = shared.map(|(other, lines)| Overlap {
            file: self.source.paths[other].display().to_string(),
            requests: lines.min(self.file.requests),
        });
    }

    fn add_line(&mut self, number: u64, line: &str, sink: &mut impl Sink) -> Result<(), Invalid> {
        let repeated = self.repeated.filter(|repeated| number <= repeated.last_line);
        let reason = match self.parser.parse(line) {
            Line::Request(entry @ Entry { time: Some(time), .. }) => {
                self.has_request = true;
                let is_long = line.len() >= MAX_LINE_LENGTH;
                let entry = if is_long { Entry { target: None, is_cut: true, ..entry } } else { entry };
                return self.add_request(line, time, &entry, repeated, sink);
            }
            _ if repeated.is_some() => return Ok(()),
            Line::Other => {
                self.file.other_lines += 1;
                return Ok(());
            }
            Line::Request(_) => NO_TIME,
            Line::Unreadable if line.len() >= MAX_LINE_LENGTH => "is longer than 256 KiB",
            Line::Unreadable if self.source.format.is_some() => "does not match --log-format",
            Line::Unreadable => "is not a request in a known format",
        };
        self.file.unreadable_lines += 1;
        if self.file.examples.len() < MAX_EXAMPLES {
            let text = secrets::mask_line(&line[..line.floor_char_boundary(MAX_EXAMPLE_LENGTH)]);
            self.file.examples.push(UnreadableLine { line: number, reason: reason.to_owned(), text });
        }
        Ok(())
    }

    fn add_request(
        &mut self,
        line: &str,
        time: Time,
        entry: &Entry,
        repeated: Option<Repeated>,
        sink: &mut impl Sink,
    ) -> Result<(), Invalid> {
        let file = &mut self.file;
        if let Some(Repeated { original, .. }) = repeated {
            let overlap = || Overlap { file: self.source.paths[original].display().to_string(), requests: 0 };
            file.overlap.get_or_insert_with(overlap).requests += 1;
        } else if self.source.window.contains(time) {
            file.requests += 1;
            file.unzoned += u64::from(!time.zoned);
            file.cut_lines += u64::from(entry.is_cut);
            let second = time.seconds.floor() as i64;
            let (first, last) = self.span.take().map_or((second, second), RangeInclusive::into_inner);
            self.span = Some(first.min(second)..=last.max(second));
            self.shared.add(line, time.seconds);
            sink.add(time, entry)?;
        } else {
            file.outside_window += 1;
        }
        Ok(())
    }
}

/// What to do about a file in which no line can be read.
fn remedy(first: Option<&UnreadableLine>, source: Source) -> &'static str {
    let is_document = |text: &str| ["[", "{"].contains(&text) || text.starts_with("[{");
    match (first, source.format) {
        (Some(first), None) if is_document(&first.text) => {
            "give one JSON object on each line, as jq -c '.[]' writes them from an array"
        }
        (Some(first), Some(_)) if first.reason == NO_TIME => {
            "the format needs a time with its date, such as $time_local or %t"
        }
        (_, Some(_)) => "give --log-format the whole format that the server wrote this log with",
        (_, None) => {
            "give an access log with times and statuses; if its format is your own, give nginx's log_format or \
             Apache's LogFormat string with --log-format"
        }
    }
}

fn why_empty(files: &[LogFile], source: Source) -> Invalid {
    let outside: u64 = files.iter().map(|file| file.outside_window).sum();
    if outside > 0 {
        let cause =
            format!("none of the {} is between --from and --until", show::counted(outside, "logged request"));
        return Invalid::new(cause, "widen them; a time without a zone is taken as UTC");
    }
    for LogFile { name, damage, examples, .. } in files {
        if let Some(damage) = damage {
            return Invalid::new(format!("it is damaged ({damage})"), "give a complete copy").at(name);
        }
        if let Some(UnreadableLine { line, reason, text }) = examples.first() {
            let cause = format!("no line can be read; this one {reason}: {text}");
            return Invalid::new(cause, remedy(examples.first(), source)).at(format_args!("{name}:{line}"));
        }
    }
    let names: Vec<&str> = files.iter().map(|file| file.name.as_str()).collect();
    if files.iter().any(|file| file.other_lines > 0) {
        let cause = "it has only headers or the server's own messages, and no request";
        let remedy = "give the access log, not the error log; if those lines are requests, give --log-format";
        return Invalid::new(cause, remedy).at(names.join(", "));
    }
    Invalid::new("the log is empty", "if it has just been rotated, give the one before it")
        .at(names.join(", "))
}
