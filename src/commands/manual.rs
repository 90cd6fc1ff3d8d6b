//! `plimsoll manual`: a man page for the program, and one for each command.

use std::path::Path;
use std::{fs, io};

use clap::builder::Resettable;
use clap::{Command, CommandFactory as _};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use plimsoll_model::Invalid;

use super::Outcome;
use crate::args::Cli;

pub fn manual(folder: &Path) -> Result<Outcome, Invalid> {
    write_pages(folder).map(|()| Outcome::Passed).map_err(|error| {
        Invalid::new(format!("{}: {error}", folder.display()), "give a folder that can be written to")
    })
}

fn write_pages(folder: &Path) -> io::Result<()> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    fs::create_dir_all(folder)?;
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        // `wrk`, `ab` and `siege` go by the names of those tools, whose own pages must not be overwritten.
        let name = format!("plimsoll-{}", command.get_name());
        fs::write(folder.join(format!("{name}.1")), page(command.clone().display_name(name))?)?;
    }
    fs::write(folder.join("plimsoll.1"), page(program)?)
}

fn page(command: Command) -> io::Result<Vec<u8>> {
    let notes = command.get_after_help().map(ToString::to_string);
    let mut page = Vec::new();
    Man::new(command.after_help(Resettable::Reset))
        .date(" ")
        .source(concat!("plimsoll ", env!("CARGO_PKG_VERSION")))
        .render(&mut page)?;
    if let Some(notes) = notes {
        // The examples are laid out in columns, and clap_mangen would run them into one paragraph.
        let mut roff = Roff::new();
        roff.control("SH", ["NOTES"]).control("nf", []);
        for line in notes.lines() {
            roff.text([roman(line)]);
        }
        page.extend(roff.control("fi", []).to_roff().bytes());
    }
    Ok(page)
}
