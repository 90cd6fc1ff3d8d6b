//! Copies the running plimsoll binary to another machine.

use std::fs::File;
use std::io;
use std::time::Duration;

use crate::cancellation::Cancellation;
use crate::process::Process;
use crate::transport::Transport;

/// The folder of the copy, for use inside double quotes in a script. A later upload replaces the copy.
pub const FOLDER: &str = "${XDG_CACHE_HOME:-$HOME/.cache}/plimsoll";
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// Where a plimsoll may already be, as words of a script.
pub fn installed_paths() -> String {
    format!(r#""{FOLDER}/plimsoll" "$HOME/.cargo/bin/plimsoll" plimsoll"#)
}

/// The system that this binary runs on, as `uname -sm` prints it.
pub fn platform() -> String {
    let system = rustix::system::uname();
    format!("{} {}", system.sysname().to_string_lossy(), system.machine().to_string_lossy())
}

/// This binary, and its size.
pub fn open() -> io::Result<(File, u64)> {
    let binary = File::open(std::env::current_exe()?)?;
    let size = binary.metadata()?.len();
    Ok((binary, size))
}

/// A script that saves the next `size` bytes of its input as a program. `path` is a word of that script.
///
/// It checks the size, because a dropped connection looks like the end of the file.
pub fn receive_script(path: &str, size: u64) -> String {
    format!("head -c {size} >{path} && [ $(wc -c <{path}) -eq {size} ] && chmod 755 {path}")
}

/// Copies this binary to `plimsoll` in [`FOLDER`].
pub fn upload(transport: &dyn Transport, cancellation: &Cancellation) -> Result<(), String> {
    let (binary, size) = open().map_err(|error| format!("it cannot be read: {error}"))?;
    tracing::debug!(%transport, size, "uploading this binary");
    Process::run(transport.script(&upload_script(size)), binary, UPLOAD_TIMEOUT, Some(cancellation)).map(drop)
}

fn upload_script(size: u64) -> String {
    // The name is random, because machines may share a home folder.
    let new = format!("new.{:x}", fastrand::u64(..));
    let steps = [
        format!(r#"mkdir -p "{FOLDER}" && cd "{FOLDER}""#),
        receive_script(&new, size),
        format!("mv -f {new} plimsoll || {{ rm -f {new}; exit 1; }}"),
    ];
    steps.join(" && ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ssh::SshAddress;

    #[test]
    fn the_upload_script_suits_any_login_shell() {
        let script = upload_script(1);
        assert!(!script.contains(['\'', '\\', '!', '\n']), "{script}");
        let command = "ssh://web1".parse::<SshAddress>().unwrap().script(&script);
        assert_eq!(command.get_args().last().unwrap(), &*format!("sh -c '{script}'"));
    }
}
