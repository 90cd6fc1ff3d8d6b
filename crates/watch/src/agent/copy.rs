//! Runs a copy of this binary as the agent. The copy is deleted as soon as it runs, unless sending it was slow.

use std::fs::File;
use std::io::{self, Read as _};
use std::time::{Duration, Instant};

use plimsoll_model::show;
use plimsoll_remote::binary::{self, FOLDER};
use plimsoll_remote::{Transport, quote};

use super::link::Link;
use super::protocol::ARGUMENTS;
use crate::machine::RemoteShell;

/// A copy that took longer to send is kept in the cache that workers use, so that only one command waits for it.
const QUICK: Duration = Duration::from_secs(3);
/// A copy that would take longer is given up.
const TOO_SLOW: Duration = Duration::from_secs(30);
const RECEIVING: &str = "plimsoll-receiving";

/// A name for a new folder in which a program of this size can be written and run.
pub fn choose_folder(shell: &RemoteShell, size: u64) -> io::Result<Option<String>> {
    // The server must not be left with a full disk.
    let (name, kilobytes) = (format!(".plimsoll-{:016x}", fastrand::u64(..)), 2 * size / 1024);
    let script = format!(
        r#"has_room() {{ set -- $(df -Pk "$1" | tail -n 1); [ -z "$4" ] || [ "$4" -ge {kilobytes} ]; }}
           can_run() {{ echo >"$1" && chmod 700 "$1" && [ -x "$1" ]; }}
           for parent in "${{TMPDIR:-/tmp}}" "$HOME" /var/tmp; do
               folder=$parent/{name}
               mkdir -m 700 "$folder" || continue
               has_room "$folder" && can_run "$folder/test"; failed=$?
               rm -rf "$folder"
               [ $failed = 0 ] && echo "$folder" && break
           done"#
    );
    Ok(shell.output(&script)?.lines().next().map(str::to_owned))
}

/// One login both receives the copy and runs it.
pub fn run(
    transport: &dyn Transport,
    shell: &RemoteShell,
    (binary, size): (File, u64),
    folder: &str,
    note: fn(&str),
) -> Result<Link, String> {
    tracing::debug!(%transport, size, folder, "copying this binary, to run as the agent");
    let not_copied = |cause| format!("this binary could not be copied: {cause}");
    let mut link =
        Link::spawn(transport.command(&["sh", "-c", &script(size), "sh", folder])).map_err(not_copied)?;
    link.await_line(RECEIVING).map_err(not_copied)?;
    let began = Instant::now();
    let announce = |left: Duration| {
        note(&format!("copying this binary to {transport} will take about {} s more", left.as_secs()));
    };
    send(binary, size, &mut link, announce).map_err(not_copied)?;
    let link = link.await_greeting().map_err(|cause| format!("the copy of this binary failed: {cause}"))?;
    let took = began.elapsed();
    if took > QUICK && keep(shell, folder) {
        let took = show::seconds(took.as_secs_f64());
        note(&format!(
            "copying this binary to {transport} took {took}, so it stays in ~/.cache/plimsoll there"
        ));
    }
    // If this fails, the script that runs the agent does the same when that ends.
    let _ = shell.output(&format!("rm -rf {}", quote(folder)));
    Ok(link)
}

/// Its argument is the folder. `mkdir` fails if another user has made that folder in the meantime.
fn script(size: u64) -> String {
    let (receive, arguments) = (binary::receive_script(r#""$1/plimsoll""#, size), ARGUMENTS.join(" "));
    let run = format!(r#"echo {RECEIVING}; {receive} && "$1/plimsoll" {arguments}"#);
    format!(r#"mkdir -m 700 "$1" || exit; trap : HUP PIPE; ({run}); status=$?; rm -rf "$1"; exit $status"#)
}

/// `announce` is told once if much time is left.
fn send(mut binary: File, size: u64, link: &mut Link, announce: impl FnOnce(Duration)) -> Result<(), String> {
    let mut announce = Some(announce);
    let (began, mut sent, mut chunk) = (Instant::now(), 0, vec![0; 64 << 10]);
    loop {
        let length = binary.read(&mut chunk).map_err(|error| error.to_string())?;
        if length == 0 {
            return Ok(());
        }
        link.write(&chunk[..length])?;
        sent += length as u64;
        let (elapsed, share) = (began.elapsed(), sent as f64 / size.max(1) as f64);
        if elapsed > QUICK {
            let total = elapsed.div_f64(share);
            if total > TOO_SLOW {
                return Err(format!("that would take more than {} s", TOO_SLOW.as_secs()));
            }
            if let Some(announce) = announce.take_if(|_| total > elapsed + QUICK) {
                announce(total - elapsed);
            }
        }
    }
}

/// Moves the copy into the cache, if it can run from there. Returns whether it did.
fn keep(shell: &RemoteShell, folder: &str) -> bool {
    // The rename is atomic, and the first name is random, because machines may share a home folder.
    let (folder, new, arguments) =
        (quote(folder), format!("new.{:x}", fastrand::u64(..)), ARGUMENTS.join(" "));
    let script = format!(
        r#"mkdir -p "{FOLDER}" && cd "{FOLDER}" || exit
           mv {folder}/plimsoll {new} && ./{new} {arguments} && mv -f {new} plimsoll || {{ rm -f {new}; exit 1; }}"#
    );
    shell.run(&script, &mut io::sink()).is_ok_and(|status| status == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_suits_any_login_shell() {
        let script = script(1);
        assert!(!script.contains(['\'', '\\', '!', '\n']), "{script}");
    }
}
