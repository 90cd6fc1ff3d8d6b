//! A worker at the far end of `ssh`: a plimsoll of this build that is installed there, or else a copy of this one.

use std::fs::File;
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_watch::machine::SshAddress;

use super::process::Process;
use super::{Launch, Post};
use crate::wire::greeting::{self, ABSENT, BUILD, Greeting};

/// Where a copy is kept. A later build replaces it.
const FOLDER: &str = r#"${XDG_CACHE_HOME:-$HOME/.cache}/plimsoll"#;
const TIME_TO_COPY: Duration = Duration::from_secs(600);
const TO_MATCH: &str = "install this build of plimsoll there";

pub(super) fn start(address: &SshAddress, number: usize, post: Post, launch: &Launch) -> Result<(), Invalid> {
    let log_in = |script: &str| Process::greet(address.command(&through_sh(script)), &launch.halt, None);
    // A machine that is named twice is given one copy.
    let _in_turn = launch.turn_at(address);
    let greeted = log_in(&search()).map_err(|cause| {
        let remedy = format!("check that `{} true` works without asking anything", address.by_hand());
        Invalid::new(format!("cannot reach {address}: {cause}"), remedy)
    })?;
    let Greeting::Absent(found) = &greeted.greeting else {
        return launch.welcome(number, post, greeted, TO_MATCH);
    };
    let has = match greeting::build_in(found) {
        Some(build) => format!("{address} has plimsoll {build}, not {BUILD}"),
        None => format!("{address} has no plimsoll"),
    };
    let failed = |cause: String| Invalid::new(format!("{has}, and {cause}"), TO_MATCH);
    let (theirs, ours) = (found.split(';').next().unwrap_or_default(), this_system());
    if theirs != ours {
        return Err(failed(format!("this one is for {ours}, not {theirs}")));
    }
    (launch.note)(&format!("{has}; copying this one to ~/.cache/plimsoll"));
    let program = std::env::current_exe().and_then(File::open);
    let program = program.map_err(|error| failed(format!("this one cannot be read: {error}")))?;
    let size = program.metadata().map_or(0, |about| about.len());
    Process::output_of(address.command(&through_sh(&copy(size))), program, Some(&launch.halt), TIME_TO_COPY)
        .map_err(|cause| failed(format!("this one could not be copied: {cause}")))?;
    let greeted = log_in(&format!(r#"exec "{FOLDER}/plimsoll" worker"#))
        .map_err(|cause| failed(format!("the copy does not run there: {cause}")))?;
    launch.welcome(number, post, greeted, TO_MATCH)
}

/// The login shell may be any. A script with no single quote, backslash, `!` or line break is safe in all of them.
fn through_sh(script: &str) -> String {
    format!("sh -c '{script}'")
}

/// Becomes the first worker of this build that it finds, or else says what system this is and what is installed.
fn search() -> String {
    let (ours, places) =
        (greeting::of_this_build(), format!(r#""{FOLDER}/plimsoll" "$HOME/.cargo/bin/plimsoll" plimsoll"#));
    let ask = r#"said=$("$each" worker </dev/null 2>/dev/null | head -n 1)"#;
    let each = format!(r#"{ask}; [ "$said" = "{ours}" ] && exec "$each" worker; other=${{said:-$other}}"#);
    format!(r#"other=; for each in {places}; do {each}; done; echo "{ABSENT}$(uname -sm);$other""#)
}

/// The size is checked, because a link that is cut looks like the end of the file.
fn copy(size: u64) -> String {
    // Machines may share a home.
    let new = format!("new.{:x}", fastrand::u64(..));
    let steps = [
        format!(r#"mkdir -p "{FOLDER}" && cd "{FOLDER}" && cat >{new}"#),
        format!("[ $(wc -c <{new}) -eq {size} ] && chmod 755 {new}"),
        format!("mv -f {new} plimsoll || {{ rm -f {new}; exit 1; }}"),
    ];
    steps.join(" && ")
}

/// As `uname -sm` gives it.
fn this_system() -> String {
    let system = rustix::system::uname();
    format!("{} {}", system.sysname().to_string_lossy(), system.machine().to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scripts_survive_any_login_shell() {
        for script in [search(), copy(1)] {
            assert!(!script.contains(['\'', '\\', '!', '\n']), "{script}");
        }
    }
}
