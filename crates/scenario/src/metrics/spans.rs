//! Times the scenario, groups and step that a user is in.

use plimsoll_client::{Nanos, Problem};
use plimsoll_model::result::Status;

use super::recorder::Recorder;
use super::series::RequestCount;
use super::span::Span;

#[derive(Default)]
pub(crate) struct Spans {
    /// The outermost first.
    open: Vec<Span>,
    total_think: Nanos,
}

impl Spans {
    pub fn open(&mut self, recorder: &mut Recorder, part: usize, began: Nanos, is_measured: bool) {
        self.open.push(recorder.begin(part, began, is_measured));
    }

    /// Think time will count as part of the innermost span.
    pub fn include_think(&mut self) {
        self.open.last_mut().into_iter().for_each(|span| span.includes_think = true);
    }

    /// Excludes a pause from the open spans.
    pub fn think(&mut self, time: Nanos) {
        self.total_think = self.total_think.saturating_add(time);
        for span in self.open.iter_mut().filter(|span| !span.includes_think) {
            span.began = span.began.saturating_add(time);
        }
    }

    pub fn total_think(&self) -> Nanos {
        self.total_think
    }

    /// Counts a request in every open span.
    pub fn count(&mut self, count: RequestCount) {
        self.open.iter_mut().for_each(|span| span.counts[count as usize] += 1);
    }

    /// A step has had its final response, after any redirects.
    pub fn set_status(&mut self, status: u16) {
        let has_no_error = |span: &&mut Span| span.status.is_none_or(|Status(earlier)| earlier < 400);
        self.open.iter_mut().filter(has_no_error).for_each(|span| span.status = Some(Status(status)));
    }

    /// Every open span will end as a failure.
    pub fn fail(&mut self, recorder: &mut Recorder, problem: &Problem) {
        for span in self.open.iter_mut().filter(|span| span.error.is_none()) {
            span.error = Some(problem.kind);
            recorder.problem(span, problem);
        }
    }

    /// Ends the innermost span.
    pub fn close(&mut self, recorder: &mut Recorder, now: Nanos) {
        self.open.pop().iter().for_each(|span| recorder.end(span, now));
    }

    pub fn close_all(&mut self, recorder: &mut Recorder, now: Nanos) {
        self.open.drain(..).rev().for_each(|span| recorder.end(&span, now));
    }

    pub fn leave_unfinished(&mut self, recorder: &mut Recorder, end: Nanos) {
        self.open.drain(..).for_each(|span| recorder.leave_unfinished(&span, end));
    }
}
