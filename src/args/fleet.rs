//! Where the load is sent from.

use std::path::{Component, Path, PathBuf};

use clap::Args;
use plimsoll_fleet::{Controller, MOST_WORKERS, Surroundings, WorkerHost};
use plimsoll_model::{Invalid, show};

use crate::console::{self, Console};
use crate::interrupt;

const LARGEST_FILE: u64 = 1_000_000_000;

#[derive(Args)]
#[command(next_help_heading = "Generator")]
pub struct FleetArgs {
    /// Divide the load among workers: ssh://[user@]host[:port], kubernetes://NAMESPACE?workers=N&image=IMAGE, or local;
    /// repeatable
    #[arg(long, value_name = "WHERE")]
    pub on: Vec<WorkerHost>,

    /// Give the workers a file that the Lua script opens or requires; repeatable
    #[arg(long, value_name = "FILE", requires = "on")]
    bring: Vec<PathBuf>,
}

impl FleetArgs {
    /// `None` if this process is to send the load. Nothing is launched yet.
    pub fn controller(&self) -> Result<Option<Controller>, Invalid> {
        if self.on.iter().map(WorkerHost::workers).sum::<u32>() > MOST_WORKERS {
            let remedy = format!("the limit is {}", show::count(MOST_WORKERS.into()));
            return Err(Invalid::new("there are too many workers", remedy).at("--on"));
        }
        let surroundings = Surroundings {
            files: self.bring.iter().map(|path| brought(path)).collect::<Result<_, _>>()?,
            interrupt: interrupt::flag(),
            note: console::note,
            print: |line| Console::Stderr.print(&(show::printable(line) + "\n")),
        };
        Ok((!self.on.is_empty()).then(|| Controller::new(self.on.clone(), surroundings)))
    }
}

fn brought(path: &Path) -> Result<(PathBuf, Vec<u8>), Invalid> {
    if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        let cause = format!("--bring {}: it is not below the current folder", path.display());
        return Err(Invalid::new(cause, "give the relative path that the script uses, with no `..`"));
    }
    Ok((path.to_owned(), super::read_file("--bring", path, LARGEST_FILE)?))
}
