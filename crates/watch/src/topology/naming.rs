//! What to call a tree of processes.

use std::io;

use super::command::CommandLine;
use super::processes::{Identity, Owner, ProcessTable};
use crate::machine::Machine;
use crate::procfs::process::{Stat, program_name};

/// The launchers above a server are few, and they are the oldest processes of its tree.
const MAX_CANDIDATES: usize = 32;

pub struct Description {
    /// The top process of the server.
    pub top: Identity,
    /// Without a version or a title.
    pub name: String,
    /// The name of the server's top process, as the kernel has it.
    pub process_name: String,
    pub server: Option<&'static str>,
    /// See [`CommandLine::fingerprint`].
    pub fingerprint: Option<u64>,
}

/// Describes the tree under `top`. If that is only a launcher, such as a shell or tini, the server below it counts.
pub fn describe(machine: &Machine, processes: &ProcessTable, top: &Stat) -> io::Result<Description> {
    let own = CommandLine::read(machine, &[top])?.pop().unwrap_or_default();
    let below = if own.is_launcher() { server_below(machine, processes, top)? } else { None };
    let (stat, command) = below.unwrap_or((top, own));
    Ok(Description {
        top: stat.into(),
        name: name_of(stat, &command).to_owned(),
        process_name: stat.name.clone(),
        server: command.server(),
        fingerprint: command.fingerprint(),
    })
}

/// Of the programs that a launcher has started, the one that has used most CPU. Those of other tiers do not count.
fn server_below<'a>(
    machine: &Machine,
    processes: &'a ProcessTable,
    launcher: &Stat,
) -> io::Result<Option<(&'a Stat, CommandLine)>> {
    let is_free = |stat: &Stat| match processes.owner(stat) {
        Some(Owner::Generator) => !processes.is_above_generator(launcher),
        owner => owner.is_none() || owner == processes.owner(launcher),
    };
    let mut below = processes.descendants(launcher);
    below.retain(|stat| stat.is_alive() && !stat.is_fork() && is_free(stat));
    below.sort_by_key(|stat| (stat.started, stat.pid));
    below.truncate(MAX_CANDIDATES);
    let commands = CommandLine::read(machine, &below)?;
    let servers = below.into_iter().zip(commands).filter(|(_, command)| !command.is_launcher());
    // Of equals the last is taken, which must be the oldest.
    Ok(servers.rev().max_by_key(|(stat, _)| processes.ticks_of_tree(stat)))
}

fn name_of<'a>(stat: &'a Stat, command: &'a CommandLine) -> &'a str {
    match (command.server(), command.executable()) {
        // `bundle exec` loads the server into its own process.
        (Some(server), _) if command.is_launcher() || stat.name == "bundle" => server,
        // A process has the name of its first thread, and Node.js names that thread.
        (_, Some(executable)) if stat.name.ends_with("MainThread") => program_name(executable),
        _ => program_name(&stat.name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_and_thread_names_give_way_to_the_program() {
        for (process, command, name) in [
            ("puma 5.6.5 (tcp", "puma 5.6.5 (tcp://0.0.0.0:3000) [shop]", "puma"),
            ("bundle", "puma 6.4.2 (tcp://0.0.0.0:3000) [shop]", "puma"),
            ("gunicorn: maste", "gunicorn: master [shop]", "gunicorn"),
            ("MainThread", "/usr/local/bin/node server.js", "node"),
            ("python3.11", "python3.11 -m uvicorn shop:app", "python"),
        ] {
            let stat = Stat { name: process.to_owned(), ..Stat::default() };
            assert_eq!(name_of(&stat, &CommandLine::parse(command)), name);
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_shell_has_the_name_of_what_it_started() {
        use std::io::{Read as _, Write as _};
        use std::process::{Command, Stdio};

        let mut shell = Command::new("sh");
        let mut shell =
            shell.args(["-c", "cat; true"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // The echo shows that `cat` runs.
        shell.stdin.as_mut().unwrap().write_all(b"x").unwrap();
        shell.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let (machine, mut processes) = (Machine::local(), ProcessTable::new(None));
        processes.refresh(&machine, super::super::Refresh::All).unwrap();
        let description = describe(&machine, &processes, processes.get(shell.id()).unwrap()).unwrap();
        shell.wait().unwrap();
        assert_eq!(description.name, "cat");
    }
}
