//! Copies the running plimsoll binary to another machine.

use std::fs::File;
use std::time::Duration;

use crate::cancellation::Cancellation;
use crate::process::Process;
use crate::transport::Transport;

/// The folder of the copy, for use inside double quotes in a script. A later upload replaces the copy.
pub const FOLDER: &str = "${XDG_CACHE_HOME:-$HOME/.cache}/plimsoll";
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(600);

/// The system that this binary runs on, as `uname -sm` prints it.
pub fn platform() -> String {
    let system = rustix::system::uname();
    format!("{} {}", system.sysname().to_string_lossy(), system.machine().to_string_lossy())
}

/// Copies this binary to `plimsoll` in [`FOLDER`].
pub fn upload(transport: &dyn Transport, cancellation: &Cancellation) -> Result<(), String> {
    let binary = std::env::current_exe().and_then(File::open);
    let binary = binary.map_err(|error| format!("it cannot be read: {error}"))?;
    let size = binary.metadata().map_or(0, |metadata| metadata.len());
    tracing::debug!(%transport, size, "uploading this binary");
    Process::run(transport.script(&upload_script(size)), binary, UPLOAD_TIMEOUT, Some(cancellation)).map(drop)
}

/// It checks the size, because a dropped connection looks like the end of the file.
fn upload_script(size: u64) -> String {
    // The name is random, because machines may share a home folder.
    let new = format!("new.{:x}", fastrand::u64(..));
    let steps = [
        format!(r#"mkdir -p "{FOLDER}" && cd "{FOLDER}" && cat >{new}"#),
        format!("[ $(wc -c <{new}) -eq {size} ] && chmod 755 {new}"),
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
