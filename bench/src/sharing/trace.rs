//! Reads valgrind's list of every access to memory, and finds the cache lines that threads would contend for.

use std::collections::HashMap;

const LINE_BYTES: u64 = 64;

/// One thread's use of one cache line.
#[derive(Default)]
struct Use {
    thread: u32,
    accesses: u64,
    writes: u64,
    /// The instruction that wrote last.
    writer: u64,
}

/// A cache line that one thread writes and another uses.
#[derive(Debug, PartialEq, Eq)]
pub struct SharedLine {
    /// For each thread, the lesser of its writes and the others' accesses: each could take the line from another core.
    pub contested_writes: u64,
    pub writer: u64,
}

#[derive(Default)]
pub struct Trace {
    /// Until this is set, only the running thread is followed.
    pub counting: bool,
    thread: u32,
    instruction: u64,
    /// By thread.
    pub instructions: Vec<u64>,
    lines: HashMap<u64, Vec<Use>>,
}

impl Trace {
    /// Takes a line of lackey's output, with `--trace-mem` and `--trace-sched`.
    pub fn read(&mut self, line: &str) -> Option<()> {
        let (kind, rest) = line.split_at_checked(3)?;
        if kind.starts_with("--") {
            let (thread, event) = line.split_once("SCHED[")?.1.split_once(']')?;
            if event.contains("acquired lock") {
                self.thread = thread.parse().ok()?;
                self.instructions.resize(self.instructions.len().max(self.thread as usize + 1), 0);
            }
        } else if self.counting {
            let (address, size) = rest.trim_end().split_once(',')?;
            let (address, size) = (u64::from_str_radix(address, 16).ok()?, size.parse().ok()?);
            match kind {
                "I  " => {
                    self.instruction = address;
                    *self.instructions.get_mut(self.thread as usize)? += 1;
                }
                " L " => self.access(address, size, false),
                " S " | " M " => self.access(address, size, true),
                _ => {}
            }
        }
        Some(())
    }

    fn access(&mut self, address: u64, size: u64, writes: bool) {
        for line in address / LINE_BYTES..(address + size).div_ceil(LINE_BYTES) {
            let uses = self.lines.entry(line).or_default();
            let index = uses.iter().position(|known| known.thread == self.thread).unwrap_or_else(|| {
                uses.push(Use { thread: self.thread, ..Use::default() });
                uses.len() - 1
            });
            let own = &mut uses[index];
            own.accesses += 1;
            if writes {
                own.writes += 1;
                own.writer = self.instruction;
            }
        }
    }

    /// The most contested first.
    pub fn shared_lines(&self) -> Vec<SharedLine> {
        let shared = |uses: &Vec<Use>| {
            let all: u64 = uses.iter().map(|one| one.accesses).sum();
            let contested = |one: &Use| one.writes.min(all - one.accesses);
            let writer = uses.iter().max_by_key(|one| contested(one))?.writer;
            Some(SharedLine { contested_writes: uses.iter().map(contested).sum(), writer })
        };
        let mut lines: Vec<_> =
            self.lines.values().filter_map(shared).filter(|line| line.contested_writes > 0).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.contested_writes));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shared(first: &str, second: &str) -> Vec<SharedLine> {
        let mut trace = Trace { counting: true, ..Trace::default() };
        for (thread, access) in [(2, first), (3, second)] {
            trace.read(&format!("--9--   SCHED[{thread}]:  acquired lock (VG_(vg_yield))\n"));
            ["I  0000abc0,3\n", access].into_iter().for_each(|line| _ = trace.read(line));
        }
        assert_eq!(trace.instructions, [0, 0, 1, 1]);
        trace.shared_lines()
    }

    #[test]
    fn common_reads_and_writes_to_other_lines_are_not_sharing() {
        assert_eq!(shared(" L 00001000,8\n", " L 00001000,8\n"), []);
        assert_eq!(shared(" S 00001038,8\n", " S 00001040,8\n"), []);
    }

    #[test]
    fn a_write_to_any_part_of_a_line_that_another_thread_uses_is() {
        let contested = |contested_writes| [SharedLine { contested_writes, writer: 0xabc0 }];
        assert_eq!(shared(" M 00001000,8\n", " M 00001000,8\n"), contested(2));
        assert_eq!(shared(" S 00001000,8\n", " L 00001038,8\n"), contested(1));
        assert_eq!(shared(" S 0000103c,8\n", " L 00001048,8\n"), contested(1));
    }
}
