//! A worker over SSH: an installed plimsoll of this build, or else a copy of this binary.

use plimsoll_model::Invalid;
use plimsoll_remote::binary::{self, FOLDER};
use plimsoll_remote::{SshAddress, Transport as _};

use super::connection::{Connection, worker_args};
use super::launcher::{Launcher, Placement};
use crate::wire::greeting::{self, ABSENT, BUILD, Greeting};

const INSTALL_REMEDY: &str = "install this build of plimsoll there";

pub(super) fn launch(
    address: &SshAddress,
    index: usize,
    placement: Placement,
    launcher: &Launcher,
) -> Result<(), Invalid> {
    let connect = |script: &str| Connection::open(address.script(script), &launcher.cancellation);
    // A machine that is named twice gets one upload.
    let _lock = launcher.lock_host(address);
    let connection = connect(&search_script()).map_err(|cause| address.login_error("reach", &cause))?;
    let Greeting::Absent(found) = &connection.greeting else {
        return launcher.register(index, placement, connection, INSTALL_REMEDY);
    };
    let problem = match greeting::build_in(found) {
        Some(build) => format!("{address} has plimsoll {build}, not {BUILD}"),
        None => format!("{address} has no plimsoll"),
    };
    let failed = |cause: String| Invalid::new(format!("{problem}, and {cause}"), INSTALL_REMEDY);
    let (theirs, ours) = (found.split(';').next().unwrap_or_default(), binary::platform());
    if theirs != ours {
        return Err(failed(format!("this binary is for {ours}, not {theirs}")));
    }
    (launcher.note)(&format!("{problem}; copying this binary to ~/.cache/plimsoll"));
    binary::upload(address, &launcher.cancellation)
        .map_err(|cause| failed(format!("this binary could not be copied: {cause}")))?;
    let connection = connect(&format!(r#"exec "{FOLDER}/plimsoll" {}"#, worker_args().join(" ")))
        .map_err(|cause| failed(format!("the copy does not run there: {cause}")))?;
    launcher.register(index, placement, connection, INSTALL_REMEDY)
}

/// Executes the first worker of this build that it finds. Otherwise it prints the platform and what is installed.
fn search_script() -> String {
    let (ours, args) = (greeting::of_this_build(), worker_args().join(" "));
    let paths = binary::installed_paths();
    let ask = r#"build=$("$each" worker </dev/null 2>/dev/null | head -n 1)"#;
    let body = format!(r#"{ask}; [ "$build" = "{ours}" ] && exec "$each" {args}; other=${{build:-$other}}"#);
    format!(r#"other=; for each in {paths}; do {body}; done; echo "{ABSENT}$(uname -sm);$other""#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_script_suits_any_login_shell() {
        let script = search_script();
        assert!(!script.contains(['\'', '\\', '!', '\n']), "{script}");
    }
}
