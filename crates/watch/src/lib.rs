//! Watches the machines and processes behind a target while load runs, without sending it anything.
//!
//! | Module | Job |
//! |---|---|
//! | `monitor` | The entry point: the stack and its logs, for one run after another |
//! | `discovery`, `topology` | Which processes on which machines make up the stack |
//! | `sampler`, `schedule`, `recording` | One thread per machine, which samples the probes within their CPU budgets |
//! | `probe` | What is sampled |
//! | `stack`, `blind_spots` | The saved result for all machines, and what could not be seen |
//! | `logs` | Access logs and error logs |
//! | `machine`, `net`, `procfs`, `system` | Reading and parsing, the same for local and remote machines |

mod blind_spots;
mod discovery;
mod logs;
mod machine;
mod monitor;
mod net;
mod options;
mod probe;
mod procfs;
mod recording;
mod sampler;
mod schedule;
mod series;
mod stack;
mod stats;
mod system;
mod target;
mod topology;

pub use monitor::{Monitor, MonitoringPeriod};
pub use options::{Options, SshConnections};
pub use probe::Generator;
pub use target::WatchTarget;
pub use topology::SUPERVISOR_NAME;
