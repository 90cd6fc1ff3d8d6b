//! Results that plimsoll saved.

use plimsoll_model::Invalid;
use plimsoll_model::result::{AnyResult, FORMAT, Kind, Provenance, SavedResult};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::text::decode;

/// The largest file that is read, in bytes.
pub const MAX_BYTES: u64 = 500_000_000;

#[derive(Deserialize)]
struct Head {
    format: Option<u32>,
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Tail {
    provenance: Option<Provenance>,
}

/// Reads a result with its provenance. `name` is for errors.
pub fn read_whole(name: &str, bytes: &[u8]) -> Result<SavedResult, Invalid> {
    let result = read(name, bytes)?;
    let Tail { provenance } = parse(name, &decode(name, bytes)?)?;
    Ok(SavedResult { result, provenance })
}

/// Reads a result. `name` is for errors.
pub fn read(name: &str, bytes: &[u8]) -> Result<AnyResult, Invalid> {
    let text = decode(name, bytes)?;
    let (Some(format), Some(kind)) = parse(name, &text).map(|head: Head| (head.format, head.kind))? else {
        return Err(Invalid::new("it is not a result of plimsoll", "give a file written by --json").at(name));
    };
    match serde_json::from_value(kind.as_str().into()).ok().filter(|_| format <= FORMAT) {
        Some(Kind::Run) => parse(name, &text).map(AnyResult::Run),
        Some(Kind::Capacity) => parse(name, &text).map(AnyResult::Capacity),
        Some(Kind::CapacityEach) => parse(name, &text).map(AnyResult::CapacityEach),
        Some(Kind::Sweep) => parse(name, &text).map(AnyResult::Sweep),
        Some(Kind::Compare) => parse(name, &text).map(AnyResult::Compare),
        Some(Kind::Watch) => parse(name, &text).map(AnyResult::Watch),
        Some(Kind::Traffic) => parse(name, &text).map(AnyResult::Traffic),
        None => {
            let cause = format!("this version cannot read a result of kind {kind:?} in format {format}");
            Err(Invalid::new(cause, "use the version of plimsoll that wrote it, or a later one").at(name))
        }
    }
}

fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Invalid> {
    serde_json::from_str(text).map_err(|error| {
        Invalid::new(format!("it is not a whole result: {error}"), "give a file as --json wrote it").at(name)
    })
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{Measurement, RunResult, Verdict};

    use super::*;

    #[test]
    fn reads_a_result_and_names_what_is_wrong_with_others() {
        let result =
            AnyResult::Run(Box::new(RunResult::new(Measurement::default(), Vec::new(), Verdict::default())));
        let json = serde_json::to_string(&result).unwrap();
        assert_eq!(read("a.json", format!("\u{feff}{json}\r\n").as_bytes()), Ok(result));
        for (text, cause) in [
            (&json[..json.len() / 2], "a.json: it is not a whole result"),
            (&json.replacen("\"format\":1", "\"format\":2", 1), "a.json: this version cannot read"),
            (r#"{"log": {}}"#, "a.json: it is not a result"),
        ] {
            assert!(read("a.json", text.as_bytes()).unwrap_err().cause.starts_with(cause), "{cause}");
        }
    }
}
