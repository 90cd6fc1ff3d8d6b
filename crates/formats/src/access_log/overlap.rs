//! Finds the lines that several files have in common because they are copies or parts of one log.
//!
//! Equal lines alone prove nothing: two servers log the same health checks. But of two parts of one log that overlap,
//! one begins inside the other, and from there they agree until either ends. A run of lines is compared by the sum
//! of their hashes, so that no line is kept.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::Wrapping;
use std::path::{Path, PathBuf};

use super::entry::{Entry, Format, Line, Parser};
use super::line_reader::{LineReader, MAX_BYTES_WITHOUT_REQUEST};

/// The most positions in one file at which another may begin. Only a line that is often repeated makes many.
const MAX_STARTS: usize = 100_000;

/// The lines at the start of a file that another file has too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Repeated {
    /// The number of the last of them.
    pub last_line: u64,
    /// The other file, as an index of the paths.
    pub original: usize,
}

/// A position in a file, with the sum of the hashes of the lines before it.
#[derive(Debug, Clone, Copy, Default)]
struct Checkpoint {
    sum: Wrapping<u64>,
    line_number: u64,
}

struct Log<'a> {
    index: usize,
    path: &'a Path,
    first_hash: u64,
    /// How many lines come before the first request of another second.
    lines_in_first_second: u64,
    lines: u64,
    ends_mid_line: bool,
    /// By the count of lines before them. Those that are needed and not yet read are None.
    checkpoints: BTreeMap<u64, Option<Checkpoint>>,
}

/// The first `lines` lines of `copy` may be those of `original` from `start` on.
struct Candidate {
    original: usize,
    copy: usize,
    start: u64,
    lines: u64,
}

/// For each path, what it repeats of another. A pipe can be read only once, and is not compared.
pub fn find(paths: &[PathBuf], format: Option<&Format>) -> Vec<Option<Repeated>> {
    let mut repeated: Vec<Option<Repeated>> = vec![None; paths.len()];
    let files: Vec<_> = paths.iter().enumerate().filter(|(_, path)| *path != "-" && path.is_file()).collect();
    if files.len() < 2 {
        return repeated;
    }
    let mut logs: Vec<Log> =
        files.into_iter().filter_map(|(index, path)| Log::begin(index, path, format)).collect();
    let candidates = candidates(&mut logs);
    for Candidate { original, copy, start, lines } in &candidates {
        logs[*original].checkpoints.entry(start + lines).or_default();
        logs[*copy].checkpoints.entry(*lines).or_default();
    }
    logs.iter_mut().for_each(Log::read_checkpoints);
    for Candidate { original, copy, start, lines } in candidates {
        let (original, copy) = (&logs[original], &logs[copy]);
        let (Some(from), Some(to), Some(end)) =
            (original.checkpoints[&start], original.checkpoints[&(start + lines)], copy.checkpoints[&lines])
        else {
            continue;
        };
        let known = &mut repeated[copy.index];
        if to.sum - from.sum == end.sum && known.is_none_or(|known| known.last_line < end.line_number) {
            *known = Some(Repeated { last_line: end.line_number, original: original.index });
        }
    }
    repeated
}

/// Reads every log, and looks in each for the first lines of the others.
fn candidates(logs: &mut [Log]) -> Vec<Candidate> {
    let mut by_first_line = HashMap::<u64, Vec<usize>>::new();
    logs.iter().enumerate().for_each(|(at, log)| by_first_line.entry(log.first_hash).or_default().push(at));
    let (mut starts, mut by_sum) = (Vec::new(), HashMap::new());
    for (at, log) in logs.iter_mut().enumerate() {
        let (mut before, known) = (Checkpoint::default(), starts.len());
        log.ends_mid_line = scan(log.path, |hash, after| {
            for copy in by_first_line.get(&hash).into_iter().flatten() {
                if *copy != at && starts.len() < known + MAX_STARTS {
                    starts.push((at, *copy, log.lines));
                    log.checkpoints.insert(log.lines, Some(before));
                }
            }
            (log.lines, before) = (log.lines + 1, after);
        });
        log.checkpoints.extend([(0, Some(Checkpoint::default())), (log.lines, Some(before))]);
        // A file with all the lines of an earlier one, in any order, is a copy and never an original.
        let first = *by_sum.entry(before.sum).or_insert(at);
        if first != at {
            starts.truncate(known);
            starts.push((first, at, 0));
        }
    }

    let mut candidates = Vec::new();
    for (original, copy, start) in starts {
        let (outer, inner) = (&logs[original], &logs[copy]);
        // Of two with the same beginning, the longer or else the earlier is the original.
        if start == 0 && (inner.lines, original) > (outer.lines, copy) {
            continue;
        }
        let whole = inner.lines.min(outer.lines - start);
        let has_partial_line = (inner.ends_mid_line && whole == inner.lines)
            || (outer.ends_mid_line && whole == outer.lines - start);
        // The files on both sides of a rotation may have equal lines within that second.
        let shortest = if start == 0 { 1 } else { inner.lines_in_first_second + 1 };
        let lengths = whole.saturating_sub(has_partial_line.into()).max(shortest)..=whole;
        candidates.extend(lengths.map(|lines| Candidate { original, copy, start, lines }));
    }
    candidates
}

impl<'a> Log<'a> {
    /// Reads a file until its time first changes. None if it has no request, which is reported when the file is read.
    fn begin(index: usize, path: &'a Path, format: Option<&Format>) -> Option<Self> {
        let (mut reader, mut parser) = (LineReader::open(path).ok()?, Parser::new(format));
        let (mut first_hash, mut second, mut lines_in_first_second, mut is_past) = (None, None, 0, false);
        while !is_past && reader.bytes_read <= MAX_BYTES_WITHOUT_REQUEST {
            let progress = reader.read_some(&mut |_, line| {
                if !is_past && let Line::Request(Entry { time: Some(time), .. }) = parser.parse(line) {
                    is_past = *second.get_or_insert(time.seconds as i64) != time.seconds as i64;
                }
                if !is_past && let Some(hash) = hash(line) {
                    first_hash.get_or_insert(hash);
                    lines_in_first_second += 1;
                }
            });
            is_past |= !progress.is_ok_and(|progress| progress.is_continue());
        }
        let first_hash = second.and(first_hash)?;
        Some(Self {
            index,
            path,
            first_hash,
            lines_in_first_second,
            lines: 0,
            ends_mid_line: false,
            checkpoints: BTreeMap::new(),
        })
    }

    fn read_checkpoints(&mut self) {
        if self.checkpoints.values().any(Option::is_none) {
            let mut lines = 0;
            scan(self.path, |_, after| {
                lines += 1;
                self.checkpoints.entry(lines).and_modify(|checkpoint| *checkpoint = Some(after));
            });
        }
    }
}

/// Calls `each` with each line's hash and the checkpoint after it. Returns whether the file ends in the middle of a line.
fn scan(path: &Path, mut each: impl FnMut(u64, Checkpoint)) -> bool {
    let Ok(mut reader) = LineReader::open(path) else { return false };
    let mut sum = Wrapping(0);
    let mut take = |line_number, line: &str| {
        if let Some(hash) = hash(line) {
            sum += hash;
            each(hash, Checkpoint { sum, line_number });
        }
    };
    while reader.read_some(&mut take).is_ok_and(|progress| progress.is_continue()) {}
    reader.ends_mid_line
}

/// None for a header, which every part of a log has.
fn hash(line: &str) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    line.hash(&mut hasher);
    (!line.starts_with('#')).then(|| hasher.finish())
}
