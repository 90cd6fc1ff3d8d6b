//! The Kubernetes cluster that `tests/cluster/run` starts.

use std::process::Command;

use super::namespaces::rerun_under;

/// Runs the calling test again beside a new cluster, with a folder of its own.
pub fn in_cluster(test: impl FnOnce(&str)) {
    let mut cluster = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster/run"));
    rerun_under(cluster.env("PLIMSOLL", env!("CARGO_BIN_EXE_plimsoll")), test);
}

/// The output of a `kubectl` that must succeed.
pub fn kubectl(words: &str) -> String {
    let output = Command::new("kubectl").args(words.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
