//! Reads a saved run or watch result on standard input and prints it with a fresh verdict, so that a change to a
//! rule can be tried on old results without sending any load.

use plimsoll_model::result::{RunResult, WatchResult};
use serde_json::Value;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut saved: Value = serde_json::from_reader(std::io::stdin().lock())?;
    let verdict = if saved["kind"] == "watch" {
        let result: WatchResult = serde_json::from_value(saved.clone())?;
        plimsoll_diagnosis::diagnose_watched(&result.run)
    } else {
        let result: RunResult = serde_json::from_value(saved.clone())?;
        let requirements = result.requirements.iter().map(|judgement| judgement.requirement.parse());
        plimsoll_diagnosis::diagnose_for(&result.measurement, &requirements.collect::<Result<Vec<_>, _>>()?)
    };
    saved["verdict"] = serde_json::to_value(verdict)?;
    Ok(serde_json::to_writer(std::io::stdout().lock(), &saved)?)
}
