//! The command line: [`args`] turns it into a plan, [`commands`] do the work, and [`output`] saves what came of it.

mod args;
mod commands;
mod console;
mod crash;
mod deadline;
mod demo_server;
mod inputs;
mod interrupt;
mod live;
mod measure;
mod output;
mod servers;
mod study;

use std::process::ExitCode;

use args::Command;
use commands::Outcome;

fn main() -> ExitCode {
    interrupt::survive_file_size_limit();
    let outcome = match args::parse(args::words()) {
        Ok(Command::Run(args)) => commands::run::run(&args),
        Ok(Command::Capacity(args)) => commands::capacity::capacity(&args),
        Ok(Command::Sweep(args)) => commands::sweep::sweep(&args),
        Ok(Command::Compare(args)) => {
            commands::compare::compare(&args, &Vec::from_iter(std::env::args_os().skip(2)))
        }
        Ok(Command::Traffic(args)) => commands::traffic::traffic(&args),
        Ok(Command::Watch(args)) => commands::watch::watch(&args),
        Ok(Command::Report(args)) => commands::report::report(&args),
        Ok(Command::Import(args)) => commands::import::import(&args),
        Ok(Command::Completions { shell }) => commands::completions::completions(shell),
        Ok(Command::Manual { folder }) => commands::manual::manual(&folder),
        Ok(Command::Wrk(args)) => commands::tools::wrk(&args),
        Ok(Command::Ab(args)) => commands::tools::ab(&args),
        Ok(Command::Siege(args)) => commands::tools::siege(&args),
        Ok(Command::Keep) => servers::keep().map(|()| Outcome::Passed),
        Ok(Command::DemoServer) => demo_server::run().map(|()| Outcome::Passed),
        Ok(Command::Worker) => plimsoll_fleet::worker::serve(interrupt::flag()).map(|()| Outcome::Passed),
        Ok(Command::Demo(args)) => commands::demo::demo(&args),
        Err(usage) => Ok(console::usage(&usage)),
    };
    let outcome = outcome.unwrap_or_else(|invalid| {
        console::error(&invalid);
        if interrupt::has_come() { Outcome::Interrupted } else { Outcome::BadInput }
    });
    live::settle();
    ExitCode::from(outcome as u8)
}
