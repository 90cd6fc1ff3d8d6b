//! A hook for the outcome of each single step, where metrics have only totals.

use std::borrow::Cow;
use std::fmt::Debug;

use plimsoll_client::Problem;

/// Called by every thread that sends load. `rows` has the user's current row in each table.
pub trait StepObserver: Debug + Send + Sync {
    /// A step has had its final response, and `problem` is what is wrong with that.
    fn responded(&self, rows: &[usize], status: u16, problem: Option<&Problem>);

    /// A step with `remember` has succeeded. There are no `values` if one of its variables has none.
    fn acknowledged(&self, _values: Option<&[Cow<str>]>) {}

    /// A step has failed, with or without a response.
    fn failed(&self, rows: &[usize], problem: &Problem);

    /// An iteration has reached its end: it was neither aborted nor cut short.
    fn completed(&self, _rows: &[usize]) {}
}
