//! What is carried along the walk of one thread group.

use crate::jmeter::data::Tables;
use crate::jmeter::eval::{Evaluator, State};
use crate::jmeter::http::Browser;
use crate::jmeter::load::Iteration;

pub(crate) struct Context<'c, 'a> {
    pub eval: &'c mut Evaluator<'a>,
    pub tables: &'c mut Tables,
    pub browser: Browser,
    pub iteration: Iteration,
    /// The controllers that an enclosing controller may reset, with their element ids.
    pub(super) resettable: Vec<(usize, State)>,
}

impl<'c, 'a> Context<'c, 'a> {
    pub fn new(eval: &'c mut Evaluator<'a>, tables: &'c mut Tables) -> Self {
        Self {
            eval,
            tables,
            browser: Browser::default(),
            iteration: Iteration::default(),
            resettable: Vec::new(),
        }
    }
}
