//! The load generators that are compared, and the command line with which each sends a row's load.

use std::net::SocketAddrV4;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::host;
use crate::process::Process;
use crate::rows::{Goal, Reuse, Row, Traffic, Workload};

pub struct Contender {
    pub name: String,
    pub program: PathBuf,
    pub tool: Tool,
}

#[derive(PartialEq, Eq)]
pub enum Tool {
    Plimsoll {
        flags: Vec<String>,
    },
    Wrk,
    Ab,
    H2load,
    Oha,
    K6,
    Floor,
    /// The floor a second time. How far the two differ is the method's own error.
    Control,
}

pub struct Contenders {
    pub present: Vec<Contender>,
    /// Peers that are not installed, and were not asked for by name.
    pub absent: Vec<Contender>,
}

/// The standard contenders (those in `only`, unless it is empty) and the extra ones in `also`.
pub fn select(also: &[String], only: &[String]) -> Result<Contenders> {
    let this = std::env::current_exe()?;
    let plimsoll = this.with_file_name("plimsoll");
    let standard =
        |name: &str, program: &Path, tool| Contender { name: name.into(), program: program.into(), tool };
    let mut all = vec![
        extra_contender("uring=--io uring", &plimsoll)?,
        extra_contender("poll=--io poll", &plimsoll)?,
        standard("wrk", "wrk".as_ref(), Tool::Wrk),
        standard("ab", "ab".as_ref(), Tool::Ab),
        standard("h2load", "h2load".as_ref(), Tool::H2load),
        standard("oha", "oha".as_ref(), Tool::Oha),
        standard("k6", "k6".as_ref(), Tool::K6),
        standard("floor", &this, Tool::Floor),
        standard("control", &this, Tool::Control),
    ];
    let names: Vec<&str> = all.iter().map(|contender| contender.name.as_str()).collect();
    if let Some(unknown) = only.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("--only: no contender is called {unknown:?}; choose from {}", names.join(", "));
    }
    all.retain(|contender| only.is_empty() || only.contains(&contender.name));
    for text in also {
        let new = extra_contender(text, &plimsoll)?;
        ensure!(
            all.iter().all(|old| old.name != new.name),
            "--also: {:?} is taken; choose another name",
            new.name
        );
        all.push(new);
    }
    let (present, absent): (Vec<_>, _) =
        all.into_iter().partition(|contender| host::is_installed(&contender.program));
    for Contender { program, tool, .. } in &absent {
        ensure!(tool.is_peer() && only.is_empty(), "{} was not found; {}", program.display(), tool.remedy());
    }
    Ok(Contenders { present, absent })
}

/// Reads `NAME=[BINARY] [FLAGS]`.
fn extra_contender(text: &str, built: &Path) -> Result<Contender> {
    let (name, rest) =
        text.split_once('=').filter(|(name, _)| !name.is_empty() && !name.contains(' ')).with_context(
            || format!("--also: {text:?} has no name; write it like 'old=../old/plimsoll --io uring'"),
        )?;
    let mut words = rest.split_whitespace().peekable();
    let program = words.next_if(|word| !word.starts_with('-')).map_or(built.into(), PathBuf::from);
    Ok(Contender {
        name: name.into(),
        program,
        tool: Tool::Plimsoll { flags: words.map(Into::into).collect() },
    })
}

impl Tool {
    pub fn is_peer(&self) -> bool {
        matches!(self, Self::Wrk | Self::Ab | Self::H2load | Self::Oha | Self::K6)
    }

    /// Whether this is plimsoll with its portable I/O driver, which has targets of its own.
    pub fn polls(&self) -> bool {
        matches!(self, Self::Plimsoll { flags } if flags.join("=").contains("--io=poll"))
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Wrk => "install it (Debian: wrk), or leave it out with --only",
            Self::Ab => "install it (Debian: apache2-utils), or leave it out with --only",
            Self::H2load => "install it (Debian: nghttp2-client), or leave it out with --only",
            Self::Oha => "install it (cargo install --locked oha@1.16.0), or leave it out with --only",
            Self::K6 => "install it (conda-forge: k6), or leave it out with --only",
            Self::Plimsoll { .. } | Self::Floor | Self::Control => {
                "check the path, or build it with bench/run"
            }
        }
    }
}

impl Contender {
    /// Whether the tool can send this row's load at all.
    pub fn supports(&self, row: &Row) -> bool {
        let paced = matches!(row.goal, Goal::Pace(_));
        let traffic = row.workload.traffic;
        let http1 = matches!(traffic, Traffic::Plain | Traffic::Tls);
        match self.tool {
            Tool::Plimsoll { .. } => true,
            Tool::Wrk => (http1 || traffic == Traffic::Lua) && !paced,
            Tool::Ab => http1 && !paced && row.workload.depth() == 1,
            Tool::H2load => http1 || matches!(traffic, Traffic::Http2 { .. }),
            Tool::Oha => (http1 && row.workload.depth() == 1) || matches!(traffic, Traffic::Http2 { .. }),
            Tool::K6 => traffic == Traffic::Steps,
            Tool::Floor | Tool::Control => match traffic {
                Traffic::Plain | Traffic::Lua | Traffic::Http2 { .. } => true,
                // A handshake is mostly cryptography, which no client can skip.
                Traffic::Tls => row.workload.reuse == Reuse::KeepAlive,
                Traffic::Steps | Traffic::Thinkers => false,
            },
        }
    }

    pub fn start(&self, row: &Row, server: SocketAddrV4) -> Result<Process> {
        Process::start(&self.name, &self.program, |folder| self.arguments(row, server, folder))
    }

    /// Arguments for one thread that sends until it is killed. Files that they name are written to `folder`.
    fn arguments(&self, row: &Row, server: SocketAddrV4, folder: &Path) -> Result<Vec<String>> {
        let Workload { connections, reuse, traffic, .. } = row.workload;
        let rate = if let Goal::Pace(target) = &row.goal { Some(target.per_second) } else { None };
        let base = format!("{}://{server}", if traffic == Traffic::Tls { "https" } else { "http" });
        let url = format!("{base}/");
        let lua = || save(folder, "request.lua", include_str!("../scripts/request.lua"));
        let mut line = CommandLine::default();
        match &self.tool {
            Tool::Plimsoll { flags } => {
                let plan = |text| save(folder, "plan.yaml", &format!("base: {base}\n{text}"));
                match traffic {
                    Traffic::Plain => line.option("run", &url),
                    Traffic::Lua => {
                        line.option("run", &url);
                        line.option("--script", &lua()?);
                    }
                    // The peers do not check the certificate either.
                    Traffic::Tls => line.words(format!("run {url} --insecure")),
                    Traffic::Http2 { streams } => {
                        line.words(format!("run {url} --http2 --streams {streams}"))
                    }
                    Traffic::Steps => line.option("run", &plan(include_str!("../scripts/steps.yaml"))?),
                    Traffic::Thinkers => line.option("run", &plan(include_str!("../scripts/thinkers.yaml"))?),
                }
                line.words(format!("-c {connections} -t 1 -d 1h --timeout 1h"));
                if let Goal::Memory(target) = &row.goal {
                    line.words(format!("--ramp {}s", target.ramp.as_secs()));
                }
                match reuse {
                    Reuse::KeepAlive => {}
                    Reuse::Never => line.words("--no-keepalive"),
                    Reuse::Pipeline(depth) => line.words(format!("--pipeline {depth}")),
                }
                if let Some(rate) = rate {
                    line.words(format!("--rate {rate}"));
                }
                line.0.extend_from_slice(flags);
            }
            // wrk only counts a late response and continues. A longer timeout would enlarge its histogram.
            Tool::Wrk => {
                line.words(format!("-t 1 -c {connections} -d 1h"));
                if traffic == Traffic::Lua {
                    line.option("-s", &lua()?);
                }
                match reuse {
                    Reuse::KeepAlive => {}
                    Reuse::Never => line.option("-H", "Connection: close"),
                    Reuse::Pipeline(depth) => {
                        line.option("-s", &save(folder, "pipeline.lua", &wrk_pipeline_script(depth))?);
                    }
                }
                line.words(url);
            }
            // ab reserves a record for each of its -n requests, and touches only those that it sends.
            Tool::Ab => {
                let keep_alive = if reuse == Reuse::Never { "" } else { "-k" };
                line.words(format!("-q -c {connections} -n 50000000 -s 3600 {keep_alive} {url}"));
            }
            Tool::H2load => {
                line.words(format!("-t 1 -c {connections} -D 3600"));
                match traffic {
                    Traffic::Http2 { streams } => line.words(format!("-m {streams}")),
                    _ => line.words(format!("--h1 -m {}", row.workload.depth())),
                }
                if reuse == Reuse::Never {
                    line.option("-H", "Connection: close");
                }
                if let Some(rate) = rate {
                    line.words(format!("--rps {}", f64::from(rate) / f64::from(connections)));
                }
                line.words(url);
            }
            // Without its display and without a rate, oha takes its fast path. No other contender asks for compression.
            Tool::Oha => {
                line.words(format!("--no-tui --worker-threads 1 -c {connections} -z 1h"));
                line.words("--connect-timeout 1h --insecure --disable-compression");
                if let Traffic::Http2 { streams } = traffic {
                    line.words(format!("--http2 -p {streams}"));
                }
                if reuse == Reuse::Never {
                    line.words("--disable-keepalive");
                }
                if let Some(rate) = rate {
                    line.words(format!("-q {rate}"));
                }
                line.words(url);
            }
            // Go runs one thread at a time, because the process may use one core.
            Tool::K6 => {
                line.words(format!("run --quiet --no-usage-report -u {connections} -d 1h -e BASE={base}"));
                line.option("--address", "");
                line.0.push(save(folder, "steps.js", include_str!("../scripts/steps.js"))?);
            }
            Tool::Floor | Tool::Control => line.words(format!("floor {} {server}", row.name)),
        }
        Ok(line.0)
    }
}

/// Writes a file, and returns its path as an argument.
fn save(folder: &Path, name: &str, text: &str) -> Result<String> {
    let path = folder.join(name);
    std::fs::write(&path, text)?;
    Ok(path.to_string_lossy().into())
}

fn wrk_pipeline_script(depth: usize) -> String {
    format!(
        "local batch\n\
         function init() batch = string.rep(wrk.format(), {depth}) end\n\
         function request() return batch end\n"
    )
}

#[derive(Default)]
struct CommandLine(Vec<String>);

impl CommandLine {
    fn words(&mut self, text: impl AsRef<str>) {
        self.0.extend(text.as_ref().split_whitespace().map(Into::into));
    }

    fn option(&mut self, flag: &str, value: &str) {
        self.0.extend([flag.into(), value.into()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Contender> {
        extra_contender(text, Path::new("built"))
    }

    #[test]
    fn an_extra_contender_may_name_a_binary_flags_or_both() {
        for (text, program, flags) in [
            ("new=", "built", ""),
            ("new=../old", "../old", ""),
            ("new=--watch=none", "built", "--watch=none"),
            ("new= ../old  --io poll", "../old", "--io poll"),
        ] {
            let contender = read(text).unwrap();
            let flags = flags.split_whitespace().map(Into::into).collect();
            assert_eq!((contender.name.as_str(), contender.program), ("new", program.into()));
            assert!(contender.tool == Tool::Plimsoll { flags }, "{text}");
        }
    }

    #[test]
    fn an_extra_contender_needs_a_name() {
        for text in ["../old", "=../old", "../old --io=poll"] {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn polling_is_recognised_in_both_spellings() {
        let polls = ["a=--io poll", "a=old --io=poll", "a=--io uring", "a="]
            .map(|text| read(text).unwrap().tool.polls());
        assert_eq!(polls, [true, true, false, false]);
    }
}
