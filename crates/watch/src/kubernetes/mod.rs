//! The pods that `--watch kubernetes://…` names, and the addresses that lead to them.

mod objects;
mod pod;
mod port_forward;
mod selector;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub use objects::running_pod;
pub use pod::{Container, Pod};
pub use port_forward::PortForward;
pub use selector::PodSelector;
