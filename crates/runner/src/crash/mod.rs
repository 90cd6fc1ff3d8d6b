//! Crash tests. During the load, [`command`] crashes the server, the [`ledger`] records each acknowledged write, and
//! [`outage`] times the gaps between successes. Afterwards [`read_back`] checks that the writes survived.

mod command;
mod ledger;
mod outage;
mod read_back;
mod stages;

pub(crate) use stages::CrashTest;
