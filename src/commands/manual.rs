//! `plimsoll manual`: a man page for the program, and one for each command.

use std::path::Path;
use std::{fs, io};

use clap::builder::Resettable;
use clap::{Command, CommandFactory as _};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use plimsoll_files::FileKind;
use plimsoll_model::Invalid;
use plimsoll_runner::Context;

use crate::args::Cli;
use crate::outcome::Outcome;

const PAGE: FileKind = FileKind::with_head("a man page", |head| {
    head.lines().take(5).any(|line| line.starts_with(".TH plimsoll"))
});

pub fn manual(context: &Context, folder: &Path) -> Result<Outcome, Invalid> {
    let unwritable = |error: io::Error| {
        Invalid::new(format!("{}: {error}", folder.display()), "give a folder that can be written to")
    };
    fs::create_dir_all(folder).map_err(unwritable)?;
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let commands = program.get_subcommands().filter(|command| !command.is_hide_set());
    // `wrk`, `ab` and `siege` have the names of those tools, whose own pages must not be overwritten.
    let commands =
        commands.map(|command| command.clone().display_name(format!("plimsoll-{}", command.get_name())));
    let mut pages = Vec::new();
    for command in commands.chain([program.clone()]) {
        let path = folder.join(format!("{}.1", command.get_display_name().unwrap_or("plimsoll")));
        pages.push((context.files.add_output(PAGE, "manual", &path)?, page(command).map_err(unwritable)?));
    }
    pages.iter().try_for_each(|(file, page)| file.write(page)).map(|()| Outcome::Passed)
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
