//! Where the load is sent from.

use std::path::{Component, Path, PathBuf};

use clap::Args;
use plimsoll_files::Files;
use plimsoll_fleet::{Controller, LaunchOptions, MAX_WORKERS, WorkerHost};
use plimsoll_model::{Invalid, show};
use plimsoll_runner::Context;

use crate::console;

const MAX_FILE_BYTES: u64 = 1_000_000_000;

#[derive(Args)]
#[command(next_help_heading = "Load generator")]
pub struct FleetArgs {
    /// Divide the load among workers: ssh://[user@]host[:port], kubernetes://NAMESPACE?workers=N&image=IMAGE, or local;
    /// repeatable
    #[arg(long, value_name = "WHERE")]
    pub on: Vec<WorkerHost>,

    /// Copy to the workers a file that the Lua script opens or requires; repeatable
    #[arg(long, value_name = "FILE", requires = "on")]
    bring: Vec<PathBuf>,
}

impl FleetArgs {
    /// `None` if this process is to send the load. Nothing is launched yet.
    pub fn controller(&self, context: &Context) -> Result<Option<Controller>, Invalid> {
        if self.on.iter().map(WorkerHost::workers).sum::<u32>() > MAX_WORKERS {
            let remedy = format!("the limit is {}", show::count(MAX_WORKERS.into()));
            return Err(Invalid::new("there are too many workers", remedy).at("--on"));
        }
        let options = LaunchOptions {
            files: self
                .bring
                .iter()
                .map(|path| read_for_workers(&context.files, path))
                .collect::<Result<_, _>>()?,
            interrupt: context.interrupt.clone(),
            note: console::note,
            print: console::line,
        };
        Ok((!self.on.is_empty()).then(|| Controller::new(self.on.clone(), options)))
    }
}

fn read_for_workers(files: &Files, path: &Path) -> Result<(PathBuf, Vec<u8>), Invalid> {
    if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        let cause = format!("--bring {}: it is not inside the current folder", path.display());
        return Err(Invalid::new(cause, "give the relative path that the script uses, with no `..`"));
    }
    Ok((path.to_owned(), files.read("--bring", path, MAX_FILE_BYTES)?))
}
