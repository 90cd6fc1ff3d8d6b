//! How and where a result was made.

use std::time::SystemTime;

use plimsoll_model::result::{Machine, Provenance};
use plimsoll_model::secrets;

/// `command` is the command line, with the values that may be credentials already masked.
pub fn gather(command: &[String]) -> Provenance {
    let kernel = rustix::system::uname();
    let kernel = [kernel.sysname(), kernel.release(), kernel.machine()].map(|part| part.to_string_lossy());
    let kibibytes =
        field("/proc/meminfo", "MemTotal", ':').and_then(|total| total.strip_suffix(" kB")?.parse().ok());
    Provenance {
        command: command.iter().map(|word| secrets::mask(word).into_owned()).collect(),
        ended_at: SystemTime::UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs() as f64),
        machine: Machine {
            system: field("/etc/os-release", "PRETTY_NAME", '='),
            kernel: Some(kernel.join(" ")),
            processor: field("/proc/cpuinfo", "model name", ':'),
            cores: std::thread::available_parallelism().ok().map(|cores| cores.get() as u32),
            memory_bytes: kibibytes.map(|kibibytes: u64| kibibytes * 1_024),
        },
    }
}

/// The first value of this name in a file of names and values.
fn field(path: &str, name: &str, separator: char) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    let (_, value) =
        text.lines().filter_map(|line| line.split_once(separator)).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().trim_matches('"').to_owned())
}
