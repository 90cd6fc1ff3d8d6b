//! Reads plans and other tools' files, with no environment and no file system.

use plimsoll_formats::plan::{self, Context, Files, Overrides, PlanFile, schema};
use plimsoll_formats::yaml;
use plimsoll_import::{Kind, Sources};
use plimsoll_model::Invalid;

/// Any CSV file exists, and no other.
pub fn only_csv(path: &str, _limit: u64) -> Result<Vec<u8>, Invalid> {
    match path.ends_with(".csv") {
        true => Ok(b"user,password\nann,1\nbo,2\n".to_vec()),
        false => Err(Invalid::new(format!("there is no {path}"), "add it")),
    }
}

pub fn read_plan(bytes: &[u8], files: Files) -> Result<PlanFile, Invalid> {
    plan::read("plan", bytes, &Context { environment: &|_| None, files, overrides: &Overrides::default() })
}

/// An import must write YAML that fits the plan's schema, and know the source of each line.
pub fn check_import(kind: Kind, bytes: &[u8]) {
    let sources = Sources {
        files: &only_csv,
        environment: &|_| None,
        properties: &[],
        variables: &[],
        hosts: &[],
        has_base: false,
        page: false,
    };
    _ = Kind::recognise("input", bytes);
    let Ok(translation) = plimsoll_import::translate(kind, "input", bytes, sources) else { return };
    assert_eq!(translation.plan.lines().count(), translation.places.len());
    if let Err(invalid) = yaml::read::<schema::Plan>("plan", &translation.plan) {
        panic!("the imported plan does not read back: {invalid}\n{}", translation.plan);
    }
    // It may still be rejected, such as for a regular expression that was invalid in the input.
    _ = read_plan(translation.plan.as_bytes(), &only_csv);
}
