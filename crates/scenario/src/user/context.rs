//! What the virtual users of one thread share.

use plimsoll_client::{Client, Nanos};

use crate::metrics::Recorder;
use crate::program::Program;
use crate::trace::Trace;

pub(super) struct Context<'p> {
    pub program: &'p Program,
    pub client: Client<'p>,
    pub recorder: Recorder<'p>,
    pub random: fastrand::Rng,
    pub trace: Trace,
}

impl<'p> Context<'p> {
    pub fn new(program: &'p Program, warmup_ends: Nanos, tracing: bool) -> Self {
        Self {
            program,
            client: Client::new(&program.script.origins),
            recorder: program.new_recorder(warmup_ends),
            random: fastrand::Rng::new(),
            trace: Trace::new(tracing),
        }
    }
}
