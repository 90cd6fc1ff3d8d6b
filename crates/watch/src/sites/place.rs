//! What the cluster says of a site.

use std::sync::Arc;

use crate::kubernetes::Pod;

/// The default is a whole machine.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub pod: Option<Arc<Pod>>,
    /// The container whose processes are seen from here. `None` if they are those of the whole pod.
    pub container: Option<String>,
    /// Whether a port-forward may have chosen this pod.
    pub is_forwarded_to: bool,
}
