//! The command line. [`args`] parses it, each of the [`commands`] calls `plimsoll_runner` or a reader, and [`output`]
//! saves and prints the result. All text for people goes through [`console`].

mod args;
mod commands;
mod console;
mod exports;
mod live;
mod outcome;
mod output;
mod signals;
mod terminal;
mod verbose;

use std::io;
use std::process::ExitCode;

use args::Command;
use outcome::Outcome;
use plimsoll_model::Invalid;
use plimsoll_runner::{Context, servers};

fn main() -> ExitCode {
    signals::survive_file_size_limit();
    let context = Context::new(console::Messages);
    let outcome = match args::parse(args::command_line()) {
        Ok(invocation) => {
            if invocation.verbose {
                verbose::enable();
            }
            dispatch(&context, invocation.command).unwrap_or_else(|invalid| {
                console::error(&invalid);
                if context.is_interrupted() { Outcome::Interrupted } else { Outcome::BadInput }
            })
        }
        Err(usage) => console::usage(&usage),
    };
    terminal::restore();
    ExitCode::from(outcome as u8)
}

fn dispatch(context: &Context, command: Command) -> Result<Outcome, Invalid> {
    let passed = |()| Outcome::Passed;
    match command {
        Command::Run(args) => commands::run(context, &args),
        Command::Capacity(args) => commands::capacity(context, &args),
        Command::Sweep(args) => commands::sweep(context, &args),
        Command::Compare(args) => commands::compare(context, &args, &args::command_line()[2..]),
        Command::Watch(args) => commands::watch(context, &args),
        Command::Traffic(args) => commands::traffic(context, &args),
        Command::Report(args) => commands::report(context, &args),
        Command::Import(args) => commands::import(context, &args),
        Command::Wrk(args) => commands::wrk(context, &args),
        Command::Ab(args) => commands::ab(context, &args),
        Command::Siege(args) => commands::siege(context, &args),
        Command::Demo(args) => commands::demo(context, &args),
        Command::Completions { shell } => commands::completions(shell),
        Command::Manual { folder } => commands::manual(context, &folder),
        Command::Supervise => servers::supervise(io::stdin(), io::stdout()).map(passed),
        Command::DemoServer => servers::demo::serve(io::stdin(), io::stdout()).map(passed),
        Command::WatchAgent { build } => plimsoll_watch::agent::serve(&build).map(passed),
        Command::Worker => {
            signals::catch(context);
            plimsoll_fleet::worker::serve(context.interrupt.clone()).map(passed)
        }
    }
}
