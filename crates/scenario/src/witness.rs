//! A way to hear of single steps, which the figures only add up.

use std::borrow::Cow;
use std::fmt::Debug;

use crate::Problem;

/// Is called by all the threads that send load. `rows` are the user's, one for each table.
pub trait StepObserver: Debug + Send + Sync {
    /// A step has had its final response, and `problem` is what is wrong with that.
    fn responded(&self, rows: &[usize], status: u16, problem: Option<&Problem>);

    /// A step with `remember` has succeeded. There are no `values` if one of its variables has none.
    fn acknowledged(&self, _values: Option<&[Cow<str>]>) {}

    /// A step has failed, with or without a response.
    fn failed(&self, rows: &[usize], problem: &Problem);

    /// An iteration has come to its end, and was neither given up nor cut short.
    fn completed(&self, _rows: &[usize]) {}
}
