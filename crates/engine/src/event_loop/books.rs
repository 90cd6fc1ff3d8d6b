//! Where the outcome of each request is entered.

use std::time::Duration;

use plimsoll_client::{CapturedResponse, Problem, Response};
use plimsoll_model::result::ErrorKind;
use plimsoll_model::sample::{Detail, Sample, Sampling};
use plimsoll_proto::http1::{self, Cache, Head};
use plimsoll_scenario::VirtualUsers;

use super::exchange::{Exchange, Purpose};
use crate::clock::Nanos;
use crate::lua::Hooks;
use crate::record::{Recorder, Report};

/// Neighbouring responses that are alike. A pipeline's come in one read, and are entered at one go.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub head: Head,
    pub count: u32,
    pub body_bytes: u64,
}

impl From<http1::Response> for Run {
    #[inline]
    fn from(response: http1::Response) -> Self {
        Self { head: response.head, count: 1, body_bytes: response.body_bytes }
    }
}

/// All who must hear how a request ended: the thread's figures, a script's user, and a Lua script.
pub(super) struct Books<'p> {
    pub recorder: Recorder,
    pub visits: Option<Box<VirtualUsers<'p>>>,
    pub hooks: Option<Box<Hooks>>,
    pub sampling: Sampling,
    pub samples: Vec<Sample>,
}

impl Books<'_> {
    #[inline]
    pub fn enter_responses(&mut self, exchange: &mut Exchange, run: &Run, now: Nanos) {
        if self.sampling != Sampling::Off {
            self.sample(exchange, Some(run), now);
        }
        let (Run { head, count, body_bytes }, times) = (*run, &exchange.times);
        self.recorder.note_responses(head.status, count, body_bytes, times, now);
        match (&exchange.purpose, &mut self.visits) {
            (Purpose::Visit(visit), Some(visits)) => {
                let cache_hit = (head.cache != Cache::Unmarked).then_some(head.cache == Cache::Hit);
                let response = Response { status: head.status, cache_hit, captured: &visit.kept };
                match visits.responded(exchange.user, visit.ticket, response, now) {
                    Ok(()) => self.recorder.succeed(head, count, times, now),
                    Err(Problem { kind, message: words, .. }) => {
                        self.recorder.fail(kind, count, times, now, || words)
                    }
                }
            }
            _ if head.status < 400 => self.recorder.succeed(head, count, times, now),
            _ => {
                let words = || format!("the server answered with status {}", head.status);
                self.recorder.fail(ErrorKind::Status, count, times, now, words);
            }
        }
        exchange.awaiting -= count;
        exchange.any_failed |= head.status >= 400;
        exchange.times.first_byte = None;
    }

    /// Shows a Lua script the response that has just ended, and makes room for the next of its batch.
    #[inline]
    pub fn pass_on(&mut self, exchange: &mut Exchange, status: u16) {
        if let (Purpose::Raw(raw), Some(hooks)) = (&mut exchange.purpose, &mut self.hooks)
            && let Some(kept) = &mut raw.kept
        {
            hooks.response(Response {
                status,
                cache_hit: None,
                captured: &std::mem::replace(kept, CapturedResponse::new(true)),
            });
        }
    }

    fn sample(&mut self, exchange: &Exchange, run: Option<&Run>, now: Nanos) {
        let (times, between) = (&exchange.times, |from, to| Duration::from_nanos(to - from));
        let count = run.map_or(exchange.awaiting, |run| run.count);
        let sample = Sample {
            begun: between(0, times.begun),
            connecting: between(times.begun, times.written),
            waiting: between(times.written, times.first_byte.unwrap_or(now)),
            total: between(times.begun, now),
            status: run.map(|run| run.head.status),
            body_bytes: run.map_or(0, |run| run.body_bytes / u64::from(count)),
            kept_alive: run.is_some_and(|run| !run.head.closes && exchange.message().keep_alive),
            detail: (self.sampling > Sampling::Times).then(|| Box::new(self.detail(exchange))),
        };
        self.samples.extend(std::iter::repeat_n(sample, count as usize));
    }

    fn detail(&self, exchange: &Exchange) -> Detail {
        let (request, kept) = match (&exchange.purpose, &self.visits) {
            (Purpose::Visit(visit), Some(visits)) => {
                let request = visits.request(exchange.user, visit.ticket);
                (Some((request.user, request.method.to_owned(), request.target.clone())), Some(&visit.kept))
            }
            (Purpose::Raw(raw), _) => (None, raw.kept.as_ref()),
            _ => (None, None),
        };
        match kept.filter(|_| self.sampling == Sampling::Transcripts).map(CapturedResponse::bytes) {
            Some((head, body)) => Detail {
                request,
                sent: exchange.message().bytes(),
                response_head: head.to_vec(),
                response_body: body.to_vec(),
            },
            None => Detail { request, ..Detail::default() },
        }
    }

    pub fn hand_over_samples(&mut self) {
        if !self.samples.is_empty() {
            self.recorder.report(Report::Samples(std::mem::take(&mut self.samples)));
        }
    }

    /// Fails all that the exchange awaits.
    pub fn enter_failure(
        &mut self,
        exchange: &mut Exchange,
        kind: ErrorKind,
        now: Nanos,
        words: impl Fn() -> String,
    ) {
        if self.sampling != Sampling::Off {
            self.sample(exchange, None, now);
        }
        self.recorder.fail(kind, std::mem::take(&mut exchange.awaiting), &exchange.times, now, &words);
        exchange.any_failed = true;
        if let (Purpose::Visit(visit), Some(visits)) = (&exchange.purpose, &mut self.visits) {
            visits.failed(exchange.user, visit.ticket, Problem::new(kind, words()));
        }
    }
}
