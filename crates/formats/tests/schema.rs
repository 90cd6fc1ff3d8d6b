//! Editors check plans and experiments against the published schemas.

use std::path::Path;

#[test]
fn the_published_schemas_are_current() {
    for (name, schema) in [
        ("experiment", plimsoll_formats::experiment::json_schema()),
        ("plan", plimsoll_formats::plan::json_schema()),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/{name}.schema.json"));
        let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &current).unwrap();
        }
        assert!(std::fs::read_to_string(&path).unwrap() == current, "run the tests with UPDATE_SCHEMAS=1");
    }
}
