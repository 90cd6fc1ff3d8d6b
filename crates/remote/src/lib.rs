//! Runs commands on other machines, through the user's own `ssh` and `kubectl`, so that their configuration and
//! credentials apply.
//!
//! A [`Transport`] turns a remote command into a local one, which runs as a [`Process`]. Built on those two are a
//! persistent [`Shell`], the upload of this [`binary`], and the [`frame`]s that two copies of it exchange. [`Kubectl`]
//! reaches a cluster.

pub mod binary;
mod cancellation;
pub mod frame;
mod greeting;
mod kubectl;
mod pipe;
mod process;
mod shell;
mod ssh;
mod transport;

pub use cancellation::Cancellation;
pub use greeting::find_line;
pub use kubectl::{Kubectl, PodContainer};
pub use pipe::{POLL_INTERVAL, TimedPipe, time_out_after};
pub use process::{COMMAND_TIMEOUT, Process};
pub use shell::{Shell, quote};
pub use ssh::SshAddress;
pub use transport::Transport;
