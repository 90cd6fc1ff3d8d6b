//! Runs a test again inside namespaces of its own.

use std::process::Command;

use super::folder::Folder;
use super::program::Plimsoll;

/// Holds the test's folder. It is set only inside the namespaces.
const INSIDE: &str = "PLIMSOLL_TEST_STAGE";

/// Runs the calling test again as the last arguments of `launcher`. There, `test` is given a folder that the launcher
/// knows as `$PLIMSOLL_TEST_STAGE`.
pub fn rerun_under(launcher: &mut Command, test: impl FnOnce(&str)) {
    if let Ok(folder) = std::env::var(INSIDE) {
        return test(&folder);
    }
    let folder = Folder::new();
    let output = launcher
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
        .env(INSIDE, folder.root())
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
}

/// The same after `setup`, which may call the scripts of `verdicts/`, with a network and processes that end with it.
pub fn in_namespaces(setup: &str, test: impl FnOnce(&str)) {
    let script = format!(
        r#"set -eu; here=$1 dir=${INSIDE} host=127.0.0.1 server_prefix=(); shift
           PATH=$PATH:/usr/sbin:/sbin server_cores=$(taskset -cp $$ | sed 's/.*: //')
           needs() {{ command -v "$@" >/dev/null; }}
           source "$here/servers.sh"; source "$here/surroundings.sh"
           ip link set lo up; cp -r "$here/site" "$dir"; echo hello >"$dir/site/small"; chmod -R a+rwX "$dir"
           {setup}
           exec "$@""#
    );
    let mut unshare = Command::new("unshare");
    unshare.args(["--net", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c", &script, "bash"]);
    rerun_under(unshare.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/verdicts")), test);
}

/// Runs it as a user who owns no server. That user gets a copy in `folder`, since the build folder may be closed.
pub fn as_another_user(plimsoll: Plimsoll, folder: &str) -> Plimsoll {
    let copy = format!("{folder}/plimsoll");
    if !std::fs::exists(&copy).unwrap() {
        std::fs::copy(env!("CARGO_BIN_EXE_plimsoll"), &copy).unwrap();
    }
    plimsoll.after_shell(&format!(
        r#"shift; exec setpriv --reuid 12345 --regid 12345 --clear-groups {copy} "$@""#
    ))
}
