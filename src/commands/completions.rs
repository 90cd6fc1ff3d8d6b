//! `plimsoll completions`: the script that completes commands and options in a shell.

use clap::{Command, CommandFactory as _};
use clap_complete::Shell;
use plimsoll_model::Invalid;

use crate::args::Cli;
use crate::console;
use crate::outcome::Outcome;

pub fn completions(shell: Shell) -> Result<Outcome, Invalid> {
    // The generator panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut offered(shell), "plimsoll", &mut script);
    console::write_raw(&script).map(|()| Outcome::Passed).map_err(|error| {
        Invalid::new(format!("the script cannot be written ({error})"), "redirect it somewhere else")
    })
}

/// The command line without its hidden commands, which the generator would offer.
fn offered(shell: Shell) -> Command {
    let whole = Cli::command();
    let offered = Command::new("plimsoll")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()));
    if shell != Shell::Bash {
        return offered;
    }
    // The word `run` may be left out. Only bash's script can handle that: the others take a target for a command.
    let run = whole.find_subcommand("run").expect("run is a command");
    let target = Vec::from_iter(run.get_positionals().map(|target| target.get_id()));
    offered
        .args(run.get_arguments().filter(|option| !option.is_positional()))
        .groups(run.get_groups().filter(|group| !group.get_args().any(|id| target.contains(&id))))
}
