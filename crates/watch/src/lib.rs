//! Watches the machines and processes behind a target while load runs, without sending it anything.
//!
//! | Module | Job |
//! |---|---|
//! | `monitor` | The entry point: the stack and its logs, for one run after another |
//! | `sites`, `kubernetes` | The machines and pods that the user named, and the connections to them |
//! | `watcher`, `agent` | One machine behind one interface: sampled from this process, or by a copy of plimsoll there |
//! | `discovery`, `topology` | Which processes on which machines make up the stack |
//! | `sampler`, `schedule`, `recording` | One thread per machine, which samples the probes within their CPU budgets |
//! | `probe` | What is sampled |
//! | `overview`, `stack`, `blind_spots` | The saved result for all machines, and what could not be seen |
//! | `logs` | Access logs and error logs |
//! | `machine`, `net`, `procfs`, `system` | Reading and parsing, the same for local and remote machines |

pub mod agent;
mod blind_spots;
mod discovery;
mod kubernetes;
mod logs;
mod machine;
mod monitor;
mod net;
mod options;
mod overview;
mod probe;
mod procfs;
mod recording;
mod sampler;
mod schedule;
mod series;
mod sites;
mod stack;
mod stats;
mod system;
mod target;
mod topology;
mod watcher;

pub use monitor::{Monitor, MonitoringPeriod};
pub use options::Options;
pub use probe::Generator;
pub use sites::Connections;
pub use target::WatchTarget;
pub use topology::SUPERVISOR_NAME;
