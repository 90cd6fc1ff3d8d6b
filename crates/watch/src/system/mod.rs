//! Facts about a machine that do not change between runs.

mod sensors;

use std::io;

pub use sensors::Sensors;

use crate::machine::Machine;

#[derive(Debug, Default)]
pub struct SystemInfo {
    /// Shows whether two watched machines are really one.
    pub boot_id: String,
    pub page_bytes: u64,
    /// The port of the SSH server that we logged in through.
    pub ssh_port: Option<u16>,
    pub sensors: Sensors,
}

impl SystemInfo {
    pub fn read(machine: &Machine) -> io::Result<Self> {
        let [boot_id] = machine.fs().read_each(["/proc/sys/kernel/random/boot_id".to_owned()])?;
        let (page_bytes, ssh_connection) = match machine.shell() {
            None => (rustix::param::page_size() as u64, std::env::var("SSH_CONNECTION").unwrap_or_default()),
            Some(shell) => (
                shell.output("getconf PAGESIZE")?.trim().parse().unwrap_or(4096),
                shell.output("echo $SSH_CONNECTION")?,
            ),
        };
        let ssh_port = ssh_connection.split_whitespace().nth(3).filter(|_| machine.is_named());
        let ssh_port = ssh_port.and_then(|port| port.parse().ok());
        Ok(Self { boot_id, page_bytes, ssh_port, sensors: Sensors::find(machine, "/sys")? })
    }
}
