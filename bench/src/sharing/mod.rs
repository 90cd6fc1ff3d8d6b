//! What two of plimsoll's threads share under load. Timing cannot show that on a small machine, so each load runs
//! under valgrind, which lists every access to memory: ours, the libraries' and the allocator's.

mod trace;

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::trace::Trace;
use crate::host::{self, Host};
use crate::nginx::Nginx;
use crate::process::Process;
use crate::rows::{SMALL, Traffic, Workload};
use crate::totals::CountingServer;

/// Where valgrind loads a position-independent program on x86-64.
const LOAD_ADDRESS: u64 = 0x10_8000;
const PIPE_BYTES: usize = 64 * 1024;
const LINES_PER_POLL: u32 = 100_000;

pub struct Case {
    pub name: &'static str,
    traffic: Traffic,
    /// `URL` stands for the server's, and a file's name for that file in `FILES`.
    arguments: &'static str,
    /// This many requests are skipped, and then as many are traced.
    requests: u64,
}

const fn case(name: &'static str, traffic: Traffic, arguments: &'static str, requests: u64) -> Case {
    Case { name, traffic, arguments, requests }
}

const HTTP2: Traffic = Traffic::Http2 { streams: 4 };

pub static CASES: &[Case] = &[
    case("keepalive", Traffic::Plain, "URL", 300),
    case("connect", Traffic::Plain, "URL --no-keepalive", 300),
    case("pipeline", Traffic::Plain, "URL --pipeline 16", 300),
    case("lua", Traffic::Plain, "URL --script request.lua", 100),
    case("tls", Traffic::Tls, "URL --insecure", 200),
    case("handshake", Traffic::Tls, "URL --insecure --no-keepalive", 10),
    case("http2", HTTP2, "URL --http2 --streams 4 --body choice=first", 300),
    case("steps", Traffic::Steps, "steps.yaml", 60),
    case("searches", Traffic::Steps, "searches.yaml", 60),
    case("counters", Traffic::Steps, "counters.yaml", 60),
];

const FILES: [(&str, &str); 5] = [
    ("request.lua", include_str!("../../scripts/request.lua")),
    ("steps.yaml", include_str!("../../scripts/steps.yaml")),
    ("searches.yaml", include_str!("../../scripts/searches.yaml")),
    ("counters.yaml", include_str!("../../scripts/counters.yaml")),
    ("rows.csv", "name\nfirst\nsecond\nthird\n"),
];

pub fn run(cases: &[&Case]) -> Result<()> {
    ensure!(host::is_installed("valgrind".as_ref()), "valgrind was not found; install it (Debian: valgrind)");
    let (host, plimsoll) = (Host::prepare()?, std::env::current_exe()?.with_file_name("plimsoll"));
    let mut out = std::io::stdout();
    writeln!(out, "             requests  instructions/req   shared lines  contested writes")?;
    for case in cases {
        let (trace, requests) = trace(&host, &plimsoll, case).with_context(|| case.name)?;
        let (lines, instructions) = (trace.shared_lines(), trace.instructions.iter().sum::<u64>());
        let busy = trace.instructions.iter().filter(|&&own| own > instructions / 4).count();
        ensure!(busy >= 2, "{}: one thread did nearly all the work, so nothing is shown", case.name);
        let (each, contested) = (instructions / requests, lines.iter().map(|line| line.contested_writes));
        let (name, count, contested) = (case.name, lines.len(), contested.sum::<u64>());
        writeln!(out, "{name:11}  {requests:8}  {each:17}  {count:12}  {contested:16}")?;
        for line in lines.iter().take(8) {
            writeln!(out, "  * {} in {}", line.contested_writes, function_at(&plimsoll, line.writer))?;
        }
    }
    Ok(())
}

/// Returns the trace, and how many requests are in it.
fn trace(host: &Host, plimsoll: &Path, case: &Case) -> Result<(Trace, u64)> {
    let mut nginx = Nginx::start(host, Workload { traffic: case.traffic, ..SMALL })?;
    let base = format!("{}://{}", if case.traffic == Traffic::Tls { "https" } else { "http" }, nginx.address);
    let (mut generator, output) = Process::start_piped("valgrind", "valgrind".as_ref(), |folder| {
        for (name, text) in FILES {
            let start = if name.ends_with(".yaml") { format!("base: {base}\n") } else { String::new() };
            std::fs::write(folder.join(name), start + text)?;
        }
        let word = |word: &str| match word {
            "URL" => format!("{base}/"),
            "PLIMSOLL" => plimsoll.display().to_string(),
            _ if FILES.iter().any(|(name, _)| *name == word) => folder.join(word).display().to_string(),
            _ => word.to_owned(),
        };
        // valgrind cannot follow an io_uring. During a warm-up, threads send no per-second metrics, which at this
        // speed would come every few requests.
        let line = format!(
            "--tool=lackey --basic-counts=no --trace-mem=yes --trace-sched=yes --fair-sched=yes --log-fd=1 \
             PLIMSOLL run {} -t 2 -c 8 --io poll --warmup 1h -d 1s --timeout 1h --watch none",
            case.arguments
        );
        Ok(line.split_whitespace().map(word).collect())
    })?;

    let (mut output, mut line) = (BufReader::with_capacity(PIPE_BYTES, output), String::new());
    let (mut trace, mut before) = (Trace::default(), 0);
    loop {
        for _ in 0..LINES_PER_POLL {
            // valgrind writes each line by itself. Waking for each would double the time.
            if output.buffer().is_empty() {
                std::thread::sleep(Duration::from_millis(1));
            }
            line.clear();
            if output.read_line(&mut line)? == 0 {
                generator.run_until(|| Ok(false))?;
            }
            trace.read(&line);
        }
        let requests = nginx.totals()?.requests - before;
        if requests >= case.requests && trace.counting {
            nginx.require_no_rejections()?;
            return Ok((trace, requests));
        } else if requests >= case.requests {
            (trace.counting, before) = (true, requests);
        }
    }
}

fn function_at(program: &Path, address: u64) -> String {
    let offset = format!("{:#x}", address.wrapping_sub(LOAD_ADDRESS));
    let found = Command::new("addr2line").args(["-f", "-C", "-e"]).arg(program).arg(offset).output();
    let text = found.map(|found| String::from_utf8_lossy(&found.stdout).into_owned()).unwrap_or_default();
    text.lines()
        .next()
        .filter(|name| *name != "??")
        .map_or_else(|| format!("code at {address:#x}"), Into::into)
}
